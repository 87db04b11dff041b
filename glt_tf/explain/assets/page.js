// Zooms by widening the drawing, so that the browser's own scrolling pans it. Returns a function
// that brings some of its elements into view.
function gltZoom(scene) {
  const [viewport, drawing] = [".viewport", "svg"].map((x) => scene.querySelector(x));
  const { width, height } = drawing.viewBox.baseVal;
  let zoom = 1;
  // Puts the drawing's point x, y at a place in the viewport. All four are shares, from 0 to 1.
  const zoomTo = (wanted, x, y, left = 0.5, top = 0.5) => {
    zoom = Math.min(Math.max(wanted, 1), width / 80);
    drawing.style.width = `${100 * zoom}%`;
    drawing.style.setProperty("--shrunk", width / (zoom * viewport.clientWidth || width));
    viewport.scrollTo((x * zoom - left) * viewport.clientWidth, (y * zoom - top) * viewport.clientHeight);
  };
  const zoomBy = (factor, left = 0.5, top = 0.5) => {
    const x = (viewport.scrollLeft / viewport.clientWidth + left) / zoom;
    zoomTo(zoom * factor, x, (viewport.scrollTop / viewport.clientHeight + top) / zoom, left, top);
  };
  for (const button of scene.querySelectorAll("button")) {
    button.addEventListener("click", () => zoomBy(button.value));
  }
  viewport.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return; // A touchpad's pinch sets ctrlKey too.
    event.preventDefault();
    const box = viewport.getBoundingClientRect();
    zoomBy(2 ** (-event.deltaY / 200), (event.x - box.x) / box.width, (event.y - box.y) / box.height);
  });
  let dragged = 0;
  viewport.addEventListener("pointerdown", () => (dragged = 0));
  viewport.addEventListener("pointermove", ({ buttons, pointerType, movementX, movementY }) => {
    if (buttons !== 1 || pointerType !== "mouse") return;
    dragged += Math.hypot(movementX, movementY);
    viewport.scrollBy(-movementX, -movementY);
  });
  viewport.addEventListener("click", (event) => dragged > 5 && event.stopPropagation());
  return (elements) => {
    const boxes = (elements.length ? elements : [drawing]).map((element) => element.getBBox());
    const span = (start, size, whole) => {
      const low = Math.min(...boxes.map((box) => box[start])) - 40;
      const high = Math.max(...boxes.map((box) => box[start] + box[size])) + 40;
      return [whole / (high - low), (low + high) / 2 / whole];
    };
    const [[across, x], [down, y]] = [span("x", "width", width), span("y", "height", height)];
    zoomTo(Math.min(across, down, width / 480), x, y);
  };
}

// Lights the objects of the node that is hovered, or else of the one last tapped or focused.
function gltWire(card) {
  card.dataset.ready = "";
  const all = (selector) => [...card.querySelectorAll(selector)];
  const nodes = new Map(all(".node").map((node) => [node, JSON.parse(node.dataset.node)]));
  const [scene, list] = [".scene", ".objects"].map((x) => card.querySelector(x));
  const [boxes, rows] = [all(".object"), all(".objects tbody tr")];
  const edges = new Map(all(".edge").map((edge) => [JSON.stringify(JSON.parse(edge.dataset.edge)), edge]));
  const frame = scene && gltZoom(scene);

  const showScene = ({ denotation, edges: followed }, isPinned) => {
    const ends = new Set(followed.flatMap(([subject, , object]) => [subject, object]));
    const objects = boxes.filter((box) => denotation[box.dataset.object] >= 0.5 || ends.has(+box.dataset.object));
    const front = new Set([...objects, ...followed.map((edge) => edges.get(JSON.stringify(edge)))]);
    const layers = [...edges.values(), ...boxes];
    for (const box of boxes) box.querySelector(".glow").setAttribute("opacity", denotation[box.dataset.object]);
    for (const element of layers) element.classList.toggle("front", front.has(element));
    scene.querySelector("svg").append(...layers.filter((x) => !front.has(x)), ...front);
    scene.classList.toggle("narrowed", front.size > 0);
    scene.classList.toggle("few", front.size <= 16);
    if (isPinned) frame(objects);
  };
  const showRows = ({ denotation }) => {
    for (const row of rows) {
      row.classList.toggle("lit", denotation[row.dataset.object] >= 0.5);
      row.cells[1].textContent = `${Math.round(100 * denotation[row.dataset.object])}%`;
    }
    const lit = all(".objects .lit");
    list.querySelector("label span").textContent = `${lit.length} of ${rows.length}`;
    if (lit.length) list.querySelector(".rows").scrollTop = lit[0].offsetTop - 2 * lit[0].offsetHeight;
  };
  const show = (chosen, isPinned) => {
    const { phrase, note, words } = nodes.get(chosen);
    for (const [node, { words: [start, stop] }] of nodes) {
      node.classList.toggle("chosen", node === chosen);
      node.classList.toggle("inside", stop - start === 1 && start >= words[0] && stop <= words[1]);
    }
    if (scene) showScene(nodes.get(chosen), isPinned);
    if (list) showRows(nodes.get(chosen));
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
      node.addEventListener(event, () => show((pinned = node), true));
    }
  }
  show(pinned, true);
}
document.querySelectorAll(".glt .card:has(.node):not([data-ready])").forEach(gltWire);
