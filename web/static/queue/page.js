import { h } from "../dom.js";
import { allRuns } from "./all-runs.js";
import { submitForm } from "./form.js";
import { importForm } from "./import-form.js";
import { keepScrollPlace } from "./scroll-place.js";
import { waitingRuns } from "./waiting-runs.js";

export function queuePage(context) {
  const sections = context.mayWrite ? [submitForm(context), importForm()] : [];
  const shown = [waitingRuns, allRuns].map((list) => new Promise((onshown) => sections.push(list(context, onshown))));
  keepScrollPlace(Promise.all(shown), context.signal);
  return [h("h1", {}, "Queue"), h("div", { class: "stack" }, sections)];
}
