// What `labd history` finds: one figure over an experiment's runs, with its changes.

import { setView } from "../address.js";
import { asking } from "../answers/asking.js";
import { rowsOf, runLink, sentences } from "../answers/printed.js";
import { get } from "../api.js";
import { button, card, fill, h, table } from "../dom.js";
import { count } from "../format.js";
import { historyChart } from "./chart.js";
import { historyForm, historyQuery } from "./form.js";

const FIRST_ROWS = 40;

export function historyPage({ signal }) {
  const form = historyForm((keys) => question.change(keys));
  const question = asking(answer, "Reading the runs…", signal);

  async function answer(view, turn) {
    form.show(view);
    const found = await get(`history/table?${historyQuery(view)}`, { signal: turn });
    const { history, title, notes, tables } = found;
    // With no name, a shared address would follow whichever experiment ran last.
    setView({ name: history.name });
    form.show(view, history);
    return [
      card(
        "Result",
        h("h3", {}, title),
        tables.map((own) => historyChart(found, (index) => inWords(own, index))),
        sentences("Warnings", history.warnings, "warning"),
        sentences("Notes", notes),
      ),
      tables.map((own) => runsCard(own, view.rows === "all")),
    ];
  }

  return [
    h("div", { class: "row" }, h("h1", {}, "History"), question.status),
    h("section", { class: "card question", "aria-label": "What to follow" }, form.element),
    question.element,
  ];
}

const inWords = ({ columns }, row) =>
  columns
    .filter(({ cells }) => cells[row])
    .map(({ title, unit, cells }) => [title, cells[row], unit].filter(Boolean).join(" "))
    .join(" · ");

function runsCard(printed, hasAll) {
  const place = printed.columns.findIndex(({ title }) => title === "run");
  const [rows, body] = [rowsOf(printed), h("div", { class: "results" })];

  function show(most) {
    const linked = rows.slice(-most).map((row) => row.with(place, runLink(row[place])));
    const more = most < rows.length && h("p", {}, button(`Show all ${count(rows.length, "run")}`, showAll));
    return fill(body, table("Runs, newest first", printed.columns, linked.reverse()), more);
  }

  function showAll() {
    setView({ rows: "all" });
    show(rows.length).querySelectorAll("a")[FIRST_ROWS].focus();
  }

  return card("Runs", show(hasAll ? rows.length : FIRST_ROWS));
}
