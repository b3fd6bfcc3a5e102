// Keeps how far the page is scrolled with its step in the history. The browser's own attempt comes before the lists
// have loaded, when the page is too short.

import { latest } from "../timing.js";

/** Scrolls back once `loaded` resolves. */
export async function keepScrollPlace(loaded, signal) {
  const top = history.state?.top;
  await loaded;
  if (signal.aborted) return;
  if (top) scrollTo(0, top);
  const note = () => history.replaceState({ ...history.state, top: scrollY }, "");
  // Browsers limit how often the history may be written.
  addEventListener("scroll", latest(note, 150, signal), { signal });
  addEventListener("click", note, { signal, capture: true });
}
