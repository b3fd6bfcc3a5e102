// Which figure is drawn against which. The address holds the choice in the API's own words: x, y and pareto.

import { onViewChange, setView, view } from "../address.js";
import { field, fill, h } from "../dom.js";

export function axesChoice(onchange, signal) {
  const box = () => h("input", { type: "checkbox" });
  const axes = ["y", "x"].map((key) => ({ key, figure: h("select"), isMax: box() }));
  const pareto = box();
  let [offered, asked] = [null, null];

  function query() {
    const { x, y, pareto } = view();
    return x && y ? { x, y, pareto: pareto && "true" } : {};
  }

  function showView() {
    const now = view();
    for (const { key, figure, isMax } of axes) {
      figure.value = now[key]?.replace(/:max$/, "") ?? "";
      isMax.checked = Boolean(now[key]?.endsWith(":max"));
    }
    pareto.checked = Boolean(now.pareto);
    directions.hidden = !pareto.checked;
    const before = asked;
    asked = JSON.stringify(query());
    if (before !== null && before !== asked) onchange();
  }

  function choose() {
    const typed = axes.map(({ key, figure, isMax }) => [
      key,
      figure.value && figure.value + (isMax.checked ? ":max" : ""),
    ]);
    setView({ ...Object.fromEntries(typed), pareto: pareto.checked ? 1 : null });
    showView();
  }

  /** Takes each figure's title by its key. */
  function offer(titles) {
    if (offered === JSON.stringify(titles)) return;
    offered = JSON.stringify(titles);
    element.hidden = !Object.keys(titles).length;
    for (const { figure } of axes) {
      const options = Object.entries({ "": "choose a figure", ...titles });
      fill(
        figure,
        options.map(([value, title]) => h("option", { value }, title)),
      );
    }
    showView();
  }

  const [up, across] = axes;
  const directions = h(
    "span",
    { class: "row" },
    field("Higher is better", up.isMax),
    field("Further right is better", across.isMax),
  );
  const element = h(
    "div",
    { class: "row", onchange: choose },
    field("Plot", up.figure),
    field("against", across.figure),
    field("Pareto front", pareto),
    directions,
  );
  onViewChange(showView, signal);
  return { element, query, offer };
}
