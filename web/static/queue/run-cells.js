// The columns with which both lists of runs begin.

import { statusBadge } from "../cancel.js";
import { badge, h } from "../dom.js";

export const RUN_COLUMNS = [{ title: "Run" }, { title: "Status" }, { title: "Bench" }];

const link = ({ id, name }) => h("a", { href: `#/runs/${id}`, "data-key": id }, `${id}: ${name}`);

/** `before` goes in front of its name. */
export const runCells = (run, before) => [
  h("div", { class: "run-name" }, before, link(run)),
  statusBadge(run),
  [run.bench, " ", run.simulated && badge("simulated")],
];
