// Questions and replies. Both are always about what is on the page.
import { loadModels } from "./inputs.js";
import { call } from "./server.js";
import { state, update } from "./state.js";

const MAX_HISTORY = 50;

// A scene goes as text, as JavaScript would round its long numbers.
function subject() {
  const { about, picture } = state;
  if (about === "image" && !picture) throw new Error("Open a picture first, or drop one here.");
  return about === "nothing" ? {} : { [about]: about === "image" ? picture.url : state[about] };
}

const inputs = () => JSON.stringify([state.model, subject()]);

export async function ask(question, feedback = []) {
  try {
    await loadModels();
    const asked = { question, feedback, inputs: inputs() };
    const body = JSON.stringify({ question, feedback, html: true, ...subject() });
    const answer = await call(`v1/models/${encodeURIComponent(state.model)}:ask`, { method: "POST", body });
    const said = answer.clarification ?? answer.answer ?? "no answer";
    const others = state.history.filter((earlier) => earlier.question !== question);
    update({ asked, answer, history: [{ question, said }, ...others].slice(0, MAX_HISTORY) });
  } catch (error) {
    update({ answer: null }); // It was to another question.
    throw error;
  }
}

// After an edit, an object's number and the earlier replies may mean something else. Words that
// have just been typed still apply.
export function reply({ text, object }) {
  const { question, feedback, inputs: before } = state.asked;
  if (inputs() !== before) return ask(question, text ? [text] : []);
  return ask(question, [...feedback, text ?? `object #${object}`]);
}
