// Calls to the server, and the order in which the user's actions reach it.
import { update } from "./state.js";

export async function call(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The server does not answer. Start it again with glt serve, then try again.");
  });
  const body = await response.json().catch(() => ({ error: `HTTP ${response.status}` }));
  if (!response.ok) throw new Error(body.error);
  return body;
}

let last = Promise.resolve();
let waiting = 0;

// Runs an action once those before it have ended, and shows what goes wrong.
export function inTurn(busy, action) {
  waiting += 1;
  update({ busy, error: "" });
  last = last
    .then(action)
    .catch((error) => update({ error: error.message }))
    .then(() => --waiting || update({ busy: "" }));
}
