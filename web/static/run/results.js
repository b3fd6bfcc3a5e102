import { get } from "../api.js";
import { isActive } from "../cancel.js";
import { badge, card, h, refill, table } from "../dom.js";

/** The last column of the budgets has the verdict, which may go on after a comma. */
const marked = (title, cells) =>
  title === "Budgets" ? cells.with(-1, badge(cells.at(-1).split(",")[0], cells.at(-1))) : cells;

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
          columns[0].cells.map((_, row) => columns.map(({ cells }) => cells[row])).map((cells) => marked(title, cells)),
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
