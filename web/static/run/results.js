import { isActive } from "../cancel.js";
import { badge, card, h, refill, table } from "../dom.js";
import { cellPicker } from "./cell-picker.js";

/** If a cell wraps, the sign stays with its interval, which would otherwise pass for the figure. */
function shown({ cells, numeric }, row) {
  const [figure, interval] = numeric ? cells[row].split(/(?=± )/) : [cells[row]];
  return [figure, interval && h("span", { class: "interval" }, interval)];
}

/** The last column of the budgets has the verdict, which may go on after a comma. */
function line({ title, columns }, row) {
  const [cells, verdict] = [columns.map((column) => shown(column, row)), columns.at(-1).cells[row]];
  return title === "Budgets" ? cells.with(-1, badge(verdict.split(",")[0], verdict)) : cells;
}

export function resultsSection({ id, signal }) {
  const [body, remarks] = [h("div", { class: "results" }), h("ul", { class: "notes" })];
  const picker = cellPicker(id, body, signal);

  function update(run, { tables, notes }) {
    picker.take(run);
    const none = isActive(run) ? "The table fills as trials end." : "No trial gave a result.";
    refill(
      body,
      tables.map(({ meter, title, columns }) => [
        (title || tables.length > 1) && h("h3", {}, title ?? meter ?? "Summary"),
        table(
          title ?? meter ?? "Summary",
          columns,
          columns[0].cells.map((_, row) => picker.withBox(line({ title, columns }, row), columns, row)),
        ),
      ]),
      !tables.length && h("p", { class: "muted" }, none),
    );
    picker.show();
    refill(
      remarks,
      notes.map((note) => h("li", {}, note)),
    );
  }

  return { element: card("Results", body, picker.element, remarks), update };
}
