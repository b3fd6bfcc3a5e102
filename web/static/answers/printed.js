// What a command prints, as the daemon has worded and rounded it.

import { h } from "../dom.js";

export const rowsOf = ({ columns }) => columns[0].cells.map((_, row) => columns.map(({ cells }) => cells[row]));

export const sentences = (label, lines, kind) =>
  h(
    "ul",
    { class: kind, "aria-label": label },
    lines.map((line) => h("li", {}, line)),
  );

export const runLink = (id, text = id) => h("a", { href: `#/runs/${id}` }, text);
