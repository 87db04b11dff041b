// Lights the objects of the node that is hovered, or else of the one last tapped or focused.
function gltWire(card) {
  card.dataset.ready = "";
  const nodes = new Map(
    [...card.querySelectorAll(".node")].map((node) => [node, JSON.parse(node.dataset.node)]),
  );
  const show = (chosen) => {
    const { phrase, note, words, denotation } = nodes.get(chosen);
    for (const [node, { words: [start, stop] }] of nodes) {
      node.classList.toggle("chosen", node === chosen);
      node.classList.toggle("inside", stop - start === 1 && start >= words[0] && stop <= words[1]);
    }
    card.querySelectorAll(".glow").forEach((glow, index) => {
      glow.setAttribute("opacity", denotation[index]);
    });
    card.querySelectorAll(".scene li").forEach((item, index) => {
      item.classList.toggle("lit", denotation[index] >= 0.5);
      item.lastElementChild.textContent = `${Math.round(100 * denotation[index])}%`;
    });
    card.querySelector(".status q").textContent = phrase;
    card.querySelector(".status span").textContent = note;
  };
  // Parents come before their children, so this ends on the last sentence's root.
  let pinned = [...nodes.keys()].reduce((root, node) =>
    nodes.get(node).words[1] > nodes.get(root).words[1] ? node : root,
  );
  for (const node of nodes.keys()) {
    node.addEventListener("pointerenter", () => show(node));
    node.addEventListener("pointerleave", () => show(pinned));
    for (const event of ["click", "focus"]) {
      node.addEventListener(event, () => show((pinned = node)));
    }
  }
  show(pinned);
}
document.querySelectorAll(".glt .card:has(.node):not([data-ready])").forEach(gltWire);
