// The server draws each explanation, and escapes users' text in it. This script sets only text.
const byId = (id) => document.getElementById(id);
const MAX_FILE_BYTES = 17 << 20;
const state = { models: [], examples: [], scenes: [], picture: null, detected: null, asked: null };
let underWay = null;

async function call(path, options) {
  let response;
  try {
    response = await fetch(path, options);
  } catch (error) {
    if (error.name === "AbortError") throw error;
    throw new Error("The server does not answer. Start it again with glt serve, then ask again.");
  }
  const body = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  if (!response.ok) throw new Error(`The server could not answer: ${body.error}`);
  return body;
}

// Runs an event's handler, and shows what goes wrong.
const reporting = (handler) => async (event) => {
  event?.preventDefault();
  byId("error").textContent = "";
  try {
    await handler(event);
  } catch (error) {
    if (error.name !== "AbortError") byId("error").textContent = error.message;
  }
};

function fill(select, texts) {
  select.replaceChildren(...texts.map((text, index) => new Option(text, index)));
}

function showInput(about) {
  byId("about").value = about;
  for (const part of document.querySelectorAll("[data-about]")) part.hidden = part.dataset.about !== about;
  byId("which-row").hidden = about !== "scene" || state.scenes.length < 2;
}

function clearAnswer() {
  underWay?.abort();
  byId("result").replaceChildren();
  byId("reply-form").hidden = byId("edit").hidden = true;
}

// One line for each object and relation.
function showScene(scene) {
  const listed = (value) =>
    Array.isArray(value) ? `[\n  ${value.map((item) => JSON.stringify(item)).join(",\n  ")}]` : JSON.stringify(value);
  const fields = Object.entries(scene).map(([key, value]) => `${JSON.stringify(key)}: ${listed(value)}`);
  byId("scene").value = `{${fields.join(",\n ")}}`;
  showInput("scene");
}

function parse(text, what) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`${what} is not valid JSON: ${error.message}. Correct it, and try again.`);
  }
}

async function setPicture(blob) {
  const reader = new FileReader();
  await new Promise((resolve, reject) => {
    Object.assign(reader, { onload: resolve, onerror: () => reject(reader.error) });
    reader.readAsDataURL(blob);
  });
  state.picture = reader.result.split(",")[1];
  Object.assign(byId("preview"), { src: reader.result, hidden: false });
  showInput("image");
}

async function openFile(file) {
  if (!file) return;
  if (file.size > MAX_FILE_BYTES) throw new Error(`${file.name} is over 17 MB. Choose a smaller file.`);
  clearAnswer();
  if (/\.(png|jpe?g|webp|avif|gif|bmp)$/i.test(file.name)) {
    await setPicture(file);
  } else if (/\.json$/i.test(file.name)) {
    const found = parse(await file.text(), file.name) ?? {};
    const { scenes = [{}], ...shared } = Array.isArray(found) ? { scenes: found } : found;
    if (!Array.isArray(scenes) || !scenes.length) throw new Error(`${file.name} holds no scenes.`);
    state.scenes = scenes.slice(0, 1000).map((scene) => ({ ...shared, ...scene }));
    fill(byId("which"), state.scenes.map((scene, index) => scene.id ?? scene.image_index ?? index));
    showScene(state.scenes[0]);
  } else if (/\.txt$/i.test(file.name)) {
    byId("story").value = await file.text();
    showInput("story");
  } else {
    throw new Error(`${file.name} cannot be used. Choose a PNG, JPEG, WebP, AVIF, GIF or BMP picture, a .json scene or a .txt story.`);
  }
  byId("question").focus();
}

async function useExample() {
  const example = state.examples[byId("example").value];
  clearAnswer();
  state.scenes = [];
  byId("question").value = example.question;
  const takes = (model) => model.takes.includes(example.kind);
  if (!takes(state.models[byId("model").value])) byId("model").value = state.models.findIndex(takes);
  if (example.story) byId("story").value = example.story;
  if (example.scene) showScene(example.scene);
  else if (example.image) await setPicture(await (await fetch(example.image)).blob());
  else showInput(example.kind);
}

function readForm() {
  const about = byId("about").value;
  const asked = { question: byId("question").value, feedback: [], html: true };
  if (about === "scene") asked.scene = parse(byId("scene").value, "The scene");
  if (about === "story") asked.story = byId("story").value;
  if (about === "image" && !state.picture) throw new Error("Open a picture first, or drop one here.");
  if (about === "image") asked.image = { b64: state.picture };
  return asked;
}

async function ask(asked) {
  underWay?.abort();
  const own = (underWay = new AbortController());
  const result = byId("result");
  result.ariaBusy = "true";
  byId("ask").textContent = "Asking…";
  try {
    const name = encodeURIComponent(state.models[byId("model").value].name);
    const body = JSON.stringify(asked);
    showAnswer(await call(`v1/models/${name}:ask`, { method: "POST", body, signal: own.signal }));
    state.asked = asked;
  } catch (error) {
    if (underWay === own) clearAnswer(); // The last answer was to another question.
    throw error;
  } finally {
    if (underWay === own) {
      result.ariaBusy = "false";
      byId("ask").textContent = "Ask";
    }
  }
}

const reply = (text) => ask({ ...state.asked, feedback: [...state.asked.feedback, text] });

function showAnswer(answer) {
  const result = byId("result");
  result.innerHTML = answer.html;
  result.querySelectorAll(".card:has(.node)").forEach(gltWire);
  byId("said").textContent = [...result.querySelectorAll(".answer, .note")].map((x) => x.textContent).join(". ");
  state.detected = answer.detected;
  byId("edit").hidden = !answer.detected;
  byId("reply-form").hidden = !answer.clarification;
  if (!answer.clarification) return;
  const hint = answer.candidates.length ? "Type a reply, or click the object." : "Type a reply.";
  byId("asked").textContent = `${answer.clarification} ${hint}`;
  byId("reply").value = "";
  byId("reply").focus();
  for (const index of answer.candidates) {
    const point = reporting(() => reply(`object #${index}`));
    const [box, item] = [".object", ".scene li"].map((x) => result.querySelectorAll(x)[index]);
    if (!item) continue;
    Object.assign(item, { tabIndex: 0, role: "button" });
    item.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && point(event));
    for (const target of [box, item]) {
      target.classList.add("candidate");
      target.addEventListener("click", point);
    }
    box.parentNode.append(box.cloneNode(true)); // Above the other objects, which may cover it.
    const above = box.parentNode.lastChild;
    above.setAttribute("class", "candidate above");
    above.querySelector(".glow").remove();
    above.addEventListener("click", point);
  }
}

const on = (id, event, handler) => byId(id).addEventListener(event, reporting(handler));
on("form", "submit", () => ask(readForm()));
on("reply-form", "submit", () => reply(byId("reply").value));
on("example", "change", useExample);
on("about", "change", () => showInput(byId("about").value));
on("which", "change", () => showScene(state.scenes[byId("which").value]));
for (const id of ["model", "which"]) on(id, "change", clearAnswer); // A reply would go astray.
on("file", "change", () => {
  const [file] = byId("file").files;
  byId("file").value = ""; // The same file can then be chosen again.
  return openFile(file);
});
on("edit", "click", () => {
  state.scenes = [];
  showScene(state.detected);
  byId("scene").focus();
});
const hasFiles = (event) => event.dataTransfer.types.includes("Files");
document.addEventListener("dragover", (event) => hasFiles(event) && event.preventDefault());
document.addEventListener("drop", (event) => {
  if (hasFiles(event)) reporting(() => openFile(event.dataTransfer.files[0]))(event);
});

reporting(async () => {
  const [{ models }, examples] = await Promise.all([call("models"), call("examples.json")]);
  if (!models.length) throw new Error("No model is loaded yet. Export one, then reload this page.");
  state.models = models;
  state.examples = examples.filter(({ kind }) => models.some((model) => model.takes.includes(kind)));
  fill(byId("model"), models.map((model) => model.name));
  fill(byId("example"), state.examples.map((example) => example.title));
  await useExample();
})();
