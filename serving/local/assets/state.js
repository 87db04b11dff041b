// The page's one state. `update` is the only way to change it, and the page is then drawn from it.
const KEY = "glt-tf playground";
// What outlasts a reload, in this tab alone.
const kept = {
  model: "",
  about: "scene",
  scene: "",
  story: "",
  question: "",
  example: "", // its title, until another input takes its place
  own: {}, // whether the scene and the story are the user's, and so worth keeping
  drafts: [], // the user's texts that something has replaced, the latest first
  history: [],
};

export const state = {
  ...kept,
  models: [],
  examples: [],
  picture: null, // its data URL and a preview
  file: null, // the file that the scene is from, the names of its scenes, and the one chosen
  asked: null, // the request that `answer` is to
  answer: null,
  error: "",
  busy: "",
  isUnsaved: false,
};

let draw;

export function start(drawPage) {
  draw = drawPage;
  try {
    Object.assign(state, JSON.parse(sessionStorage.getItem(KEY)));
  } catch {
    // The browser allows no storage, so `update` will set isUnsaved.
  }
  draw(new Set(Object.keys(state)));
}

export function update(changes) {
  const changed = new Set(Object.keys(changes).filter((key) => changes[key] !== state[key]));
  Object.assign(state, changes);
  try {
    const saved = Object.keys(kept).map((key) => [key, state[key]]);
    sessionStorage.setItem(KEY, JSON.stringify(Object.fromEntries(saved)));
    state.isUnsaved = false;
  } catch {
    state.isUnsaved = true;
  }
  draw(changed);
}
