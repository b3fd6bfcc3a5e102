// What buttons share: each shows at once that it was pressed, and a double click acts once.

import { reporting } from "./api.js";
import { button, h } from "./dom.js";

const DOUBLE_CLICK_MS = 600;
const KEEP_DOWNLOAD_MS = 60_000;

/** A program's run and an imported one cannot be resumed, extended or run again. */
export const hasExperiment = (run) => !run.is_driven && run.bench !== "imported";

/** Gives a function that does `work`, unless it is under way. A `disabled` control would lose the focus. */
export function guarded(control, problem, work) {
  return async () => {
    if (control.ariaDisabled) return;
    control.ariaDisabled = "true";
    const pause = new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_MS));
    await Promise.all([reporting(problem, work), pause]).finally(() => (control.ariaDisabled = null));
  };
}

export function actionButton(label, problem, work, attributes) {
  const control = button(label, () => act(), attributes);
  const act = guarded(control, problem, work);
  return control;
}

export function save(blob, name) {
  const address = URL.createObjectURL(blob);
  h("a", { href: address, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(address), KEEP_DOWNLOAD_MS);
}
