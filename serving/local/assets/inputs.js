// What the questions are about: an example, a file, or text that the user has typed.
import { call } from "./server.js";
import { state, update } from "./state.js";

const MAX_BYTES = 24 << 20;
const MAX_PICTURE_BYTES = 17 << 20; // In base64, a larger one is over a question's limit.
const MAX_DRAFTS = 10;

// Puts another input on the page. Any text of the user's that it replaces becomes a draft.
function use({ about, text, isOwn = true, kinds, ...more }) {
  const changes = { about, example: "", file: null, answer: null, ...more };
  if (text !== undefined) {
    let drafts = more.drafts ?? state.drafts;
    if (state.own[about] && state[about].trim() && state[about] !== text) {
      const draft = { about, text: state[about] };
      drafts = more.drafts ? [...drafts, draft] : [draft, ...drafts].slice(0, MAX_DRAFTS);
    }
    Object.assign(changes, { [about]: text, own: { ...state.own, [about]: isOwn }, drafts });
  }
  kinds ??= about === "scene" ? ["labelled", "clevr"] : [about];
  const able = state.models.filter(({ takes }) => kinds.some((kind) => takes.includes(kind)));
  if (able.length && !able.some(({ name }) => name === state.model)) changes.model = able[0].name;
  update(changes);
}

// One line for each object and relation.
function asText(scene) {
  const listed = (value) =>
    Array.isArray(value) ? `[\n  ${value.map((item) => JSON.stringify(item)).join(",\n  ")}]` : JSON.stringify(value);
  const fields = Object.entries(scene).map(([key, value]) => `${JSON.stringify(key)}: ${listed(value)}`);
  return `{${fields.join(",\n ")}}`;
}

const asDataUrl = (blob) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    Object.assign(reader, { onload: () => resolve(reader.result), onerror: () => reject(reader.error) });
    reader.readAsDataURL(blob);
  });

export async function openFile(blob, place = 0) {
  if (blob.size > MAX_BYTES) throw new Error(`${blob.name}: over the limit of 24 MB; scenes may fit as .gz or .zip`);
  const query = new URLSearchParams({ name: blob.name, scene: place });
  const body = await blob.arrayBuffer().catch(() => {
    throw new Error(`${blob.name}: is a folder, or has changed since it was opened`);
  });
  const { about, text, scenes, preview } = await call(`read?${query}`, { method: "POST", body });
  if (preview && blob.size > MAX_PICTURE_BYTES) throw new Error(`${blob.name}: over the limit of 17 MB`);
  const picture = preview ? { url: await asDataUrl(blob), preview } : state.picture;
  use({ about, text, isOwn: false, picture, file: { blob, scenes, place } });
}

export async function useExample(title, question) {
  const { kind, questions, scene, story, image } = state.examples.find((x) => x.title === title);
  const url = image && (await asDataUrl(await (await fetch(image)).blob()));
  use({
    about: scene ? "scene" : kind,
    text: scene ? asText(scene) : story,
    isOwn: false,
    kinds: [kind],
    example: title,
    question: question || questions[0],
    picture: url ? { url, preview: url } : state.picture,
  });
}

export const editDetected = () => use({ about: "scene", text: asText(state.answer.detected), isOwn: false });

// The text that it replaces goes last, so that every draft has its turn.
export const bringBack = () => use({ ...state.drafts[0], drafts: state.drafts.slice(1) });

// It leaves alone whatever the user has typed in the meantime, or before a reload.
export async function loadModels() {
  if (state.models.length) return;
  const [{ models }, all] = await Promise.all([call("models"), call("examples.json")]);
  if (!models.length) throw new Error("No model is loaded yet. Export one, then try again.");
  const examples = all.filter(({ kind }) => models.some(({ takes }) => takes.includes(kind)));
  const { name } = models.find(({ name }) => name === state.model) ?? models[0];
  update({ models, examples, model: name });
  const example = examples.find(({ title }) => title === state.example);
  if (state.about === "image" && example?.image) await useExample(example.title, state.question);
  if (state.about === "scene" && !state.scene) await useExample(examples[0].title, state.question);
}
