// Tick boxes on the rows of a run's tables, and the link that compares the cells that are ticked.

import { addressOf, onViewChange, setView, view } from "../address.js";
import { joinValues } from "../compare/values.js";
import { h, refill } from "../dom.js";
import { parameters } from "../format.js";

const picked = () => new Set(view().cells?.split(",").map(Number));

/** `tables` is the element that will hold the boxes. The address holds the cells by their places in the summary. */
export function cellPicker(id, tables, signal) {
  const element = h("p", { class: "muted picker", role: "status" });
  let [names, cells, places] = [[], [], new Map()];

  function take({ summary }) {
    names = Object.keys(summary[0]?.params ?? {});
    const keyed = new Map(summary.map(({ params }) => [JSON.stringify(names.map((name) => params[name])), params]));
    cells = [...keyed.values()];
    places = new Map([...keyed.keys()].map((key, at) => [key, at]));
  }

  /** A table of cells begins with a column for each parameter. */
  function withBox(line, columns, row) {
    if (cells.length < 2 || !names.every((name, at) => columns[at]?.title === name)) return line;
    const place = places.get(JSON.stringify(names.map((_, at) => columns[at].cells[row])));
    if (place === undefined) return line;
    const box = h("input", {
      type: "checkbox",
      value: place,
      "aria-label": `Pick ${parameters(cells[place])}`,
      "data-key": `pick ${place}`,
    });
    return line.with(0, h("label", { class: "pick" }, box, line[0]));
  }

  function offer(chosen) {
    if (chosen.length < 2) return "Tick two or more cells to compare them.";
    const differing = names.filter((name) => chosen.some((params) => params[name] !== chosen[0][name]));
    if (differing.length > 1)
      return `These cells differ in ${differing.join(" and ")}. Tick cells that differ in one parameter.`;
    const [by] = differing;
    const href = addressOf("/compare", { runs: id, by, values: joinValues(chosen.map((params) => params[by])) });
    return h("a", { href }, `Compare ${chosen.length} cells by ${by}`);
  }

  function show() {
    const now = picked();
    for (const box of tables.querySelectorAll("input")) box.checked = now.has(Number(box.value));
    refill(element, tables.querySelector("input") && offer(cells.filter((_, at) => now.has(at))));
  }

  tables.addEventListener("change", ({ target }) => {
    const now = picked();
    now[target.checked ? "add" : "delete"](Number(target.value));
    setView({ cells: [...now].join(",") });
    show();
  });
  onViewChange(show, signal);
  return { element, take, withBox, show };
}
