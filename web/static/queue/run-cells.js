// The columns with which both lists of runs begin.

import { statusBadge } from "../cancel.js";
import { badge, h } from "../dom.js";

export const RUN_COLUMNS = [{ title: "Run" }, { title: "Status" }, { title: "Bench" }];

/** `before` goes in front of its name. */
export const runCells = (run, before) => [
  h("div", { class: "run-name" }, before, h("a", { href: `#/runs/${run.id}`, "data-key": run.id }, `${run.id}: ${run.name}`)),
  statusBadge(run),
  [run.bench, " ", run.simulated && badge("simulated")],
];
