import { get } from "../api.js";
import { isActive } from "../cancel.js";
import { badge, card, h, refill, table } from "../dom.js";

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
  const body = h("div", { class: "results" });

  async function update(run) {
    const { tables, notes } = await get(`runs/${id}/table`, { signal });
    const none = isActive(run) ? "The table fills as trials end." : "No trial gave a result.";
    refill(
      body,
      tables.map(({ meter, title, columns }) => [
        (title || tables.length > 1) && h("h3", {}, title ?? meter ?? "Summary"),
        table(
          title ?? meter ?? "Summary",
          columns,
          columns[0].cells.map((_, row) => line({ title, columns }, row)),
        ),
      ]),
      !tables.length && h("p", { class: "muted" }, none),
      h(
        "ul",
        { class: "notes" },
        notes.map((note) => h("li", {}, note)),
      ),
    );
  }

  return { element: card("Results", body), update };
}
