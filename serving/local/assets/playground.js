// Joins the page's controls to the actions.
import { ask, reply } from "./asking.js";
import { bringBack, editDetected, loadModels, openFile, useExample } from "./inputs.js";
import { inTurn } from "./server.js";
import { start, state, update } from "./state.js";
import { FIELDS, byId, clickedObject, draw } from "./view.js";

const on = (id, event, handler) => byId(id).addEventListener(event, handler);
const onButton = (id, handler) => on(id, "click", ({ target }) => target.matches("button") && handler(target.value));
const opening = (action) => inTurn("Opening…", action);
const asking = (question) => {
  update({ question });
  inTurn("Asking…", () => ask(question));
};
// A second click, while the first is under way, would reply to a question that is gone.
const replying = (given) => state.busy || inTurn("Asking…", () => reply(given));
const open = (file) =>
  file &&
  opening(async () => {
    await loadModels();
    await openFile(file);
    byId("question").focus();
  });

for (const id of FIELDS) {
  const isChoice = byId(id).matches("select");
  on(id, isChoice ? "change" : "input", ({ target: { value } }) => {
    const isText = id === state.about;
    update({ [id]: value, ...(isText && { example: "", own: { ...state.own, [id]: true } }) });
    if (id === "about") update({ example: "", answer: null });
  });
}
document.addEventListener("submit", (event) => event.preventDefault());
on("form", "submit", () => asking(state.question));
on("reply-form", "submit", () => replying({ text: byId("reply").value }));
onButton("suggestions", asking);
onButton("history", asking);
onButton("candidates", (object) => replying({ object }));
on("result", "click", (event) => {
  const object = clickedObject(event);
  if (object) replying({ object });
});
on("example", "change", ({ target: { value } }) => opening(() => useExample(value)));
on("which", "change", ({ target: { value } }) => {
  const { blob } = state.file;
  opening(() => openFile(blob, value));
});
on("file", "change", ({ target }) => {
  open(target.files[0]);
  target.value = ""; // The same file can then be chosen again.
});
for (const [id, action] of Object.entries({ edit: editDetected, restore: bringBack })) {
  on(id, "click", () => {
    action();
    byId(state.about).focus();
  });
}
for (const name of ["dragover", "drop"]) {
  document.addEventListener(name, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    if (name === "drop") open(event.dataTransfer.files[0]);
  });
}
addEventListener("beforeunload", (event) => state.isUnsaved && event.preventDefault());

start(draw);
inTurn("Loading…", loadModels);
