// Draws the state. The server draws each explanation, and escapes users' text in it. All else here
// is set as text.
import { state } from "./state.js";

export const byId = (id) => document.getElementById(id);
export const FIELDS = ["model", "about", "scene", "story", "question"];
const all = (selector) => [...byId("result").querySelectorAll(selector)];
const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};
const button = (value, text = value) => make("button", { type: "button", value }, text);
const fill = (id, items) => {
  const fragment = new DocumentFragment();
  for (const item of items) fragment.append(item);
  byId(id).replaceChildren(fragment);
};

export function draw(changed) {
  const { about, answer, busy, drafts, example, examples, file, history, models, picture } = state;
  if (changed.has("models")) fill("model", models.map(({ name }) => new Option(name, name)));
  if (changed.has("examples") || changed.has("example")) {
    const none = Object.assign(new Option("Your own", ""), { disabled: true });
    fill("example", [none, ...examples.map(({ title }) => new Option(title, title))]);
    byId("example").value = example;
    fill("suggestions", examples.find(({ title }) => title === example)?.questions.map((x) => button(x)) ?? []);
  }
  if (changed.has("file")) fill("which", file?.scenes?.map((name, place) => new Option(name, place)) ?? []);
  if (changed.has("history")) {
    fill("history", history.map(({ question, said }) => make("li", {}, button(question), ` ${said}`)));
  }
  if (changed.has("picture") && picture) byId("preview").src = picture.preview;
  for (const id of FIELDS) if (byId(id).value !== state[id]) byId(id).value = state[id];
  if (!busy) byId("which").value = file?.place;
  for (const part of document.querySelectorAll("[data-about]")) part.hidden = part.dataset.about !== about;
  const shown = {
    "which-row": about === "scene" && file?.scenes?.length > 1,
    preview: picture,
    edit: answer?.detected,
    restore: drafts.length,
    earlier: history.length,
    unsaved: state.isUnsaved,
  };
  for (const [id, isShown] of Object.entries(shown)) byId(id).hidden = !isShown;
  byId("ask").textContent = busy || "Ask";
  byId("result").ariaBusy = Boolean(busy);
  if (changed.has("busy") && busy) byId("said").textContent = ""; // The same answer is then announced again.
  if (changed.has("answer")) drawAnswer();
  if (changed.has("error")) drawError();
}

function drawAnswer() {
  const { answer } = state;
  const losesFocus = document.activeElement.closest("#result, #reply-form");
  byId("result").innerHTML = answer?.html ?? "";
  all(".card:has(.node)").forEach(gltWire);
  byId("said").textContent = all("h2, .answer, .note").map((part) => part.textContent).join(" ");
  byId("reply-form").hidden = !answer?.clarification;
  if (answer?.clarification) drawCandidates(answer);
  // On a touch screen, a field would raise the keyboard over the answer.
  const field = answer?.clarification ? "reply" : losesFocus && "question";
  const target = answer && matchMedia("(pointer: coarse)").matches ? "result" : field;
  if (target) byId(target).focus({ preventScroll: true });
  if (answer && byId("result").getBoundingClientRect().bottom > innerHeight) byId("asking").scrollIntoView();
  else if (answer) byId("asking").scrollIntoView({ block: "nearest" });
}

function drawCandidates({ clarification, candidates }) {
  byId("asked").textContent = `${clarification} Type a reply${candidates.length ? ", or click the object" : ""}.`;
  byId("reply").value = "";
  const choices = candidates.map((index) => {
    const parts = all(`[data-object="${index}"]`);
    for (const part of parts) part.classList.add("candidate");
    const cells = [...(parts.at(-1)?.cells ?? [])].slice(2, 7).map((cell) => cell.textContent);
    return button(index, `${index}: ${cells.join(" ")}`);
  });
  fill("candidates", choices);
}

function drawError() {
  byId("error").textContent = state.error;
  if (state.error) byId("error").scrollIntoView({ block: "nearest" });
  const [, line, column] = state.error.match(/^scene, line (\d+), column (\d+)/) ?? [];
  if (!line) return;
  const lines = state.scene.split("\n").slice(0, line);
  const start = [...lines.pop()].slice(0, column - 1).join(""); // The server counts whole characters.
  const place = [...lines, start].join("\n").length;
  byId("scene").blur(); // A browser scrolls to the cursor only as the field gains focus.
  byId("scene").setSelectionRange(place, place);
  byId("scene").focus();
}

// The candidate that a click means. Of boxes that overlap, that is one which lies within the other,
// or else the nearer, which reaches lower.
export function clickedObject({ target, x, y }) {
  const boxes = document
    .elementsFromPoint(x, y)
    .filter((element) => element.matches(".candidate .glow"))
    .map((element) => ({ element, ...element.getBoundingClientRect().toJSON() }));
  const holds = (a, b) => a !== b && a.left <= b.left && a.right >= b.right && a.top <= b.top && a.bottom >= b.bottom;
  const [front] = boxes.filter((a) => !boxes.some((b) => holds(a, b))).sort((a, b) => b.bottom - a.bottom);
  const isNumber = target.matches(".candidate .glow ~ :not(.caption)");
  return ((!isNumber && front?.element) || target).closest(".candidate")?.dataset.object;
}
