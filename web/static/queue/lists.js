// The runs that are going or waiting, and a searchable list of all.

import { get, reporting } from "../api.js";
import { cancelButton } from "../cancel.js";
import { alertLine, badge, button, card, field, h, refill, table } from "../dom.js";
import { moment, parameters } from "../format.js";
import { latest, poll } from "../timing.js";

const PAGE = 20;
const MOST_WAITING = 200;
const COLUMNS = [{ title: "Run" }, { title: "Status" }, { title: "Bench" }];

const cells = (run) => [
  h("a", { href: `#/runs/${run.id}`, "data-key": run.id }, `${run.id}: ${run.name}`),
  badge(run.status),
  [run.bench, " ", run.simulated && badge("simulated")],
];

export function waitingRuns({ mayWrite, signal }) {
  const [list, problem, refusal] = [h("div"), alertLine(), alertLine()];
  const columns = [...COLUMNS, { title: "Priority", numeric: true }, { title: "", numeric: true }];

  async function load() {
    const withStatus = (status) => get("runs", { query: { status, limit: MOST_WAITING }, signal });
    const [running, queued] = await Promise.all([withStatus("running"), withStatus("queued")]);
    const waiting = queued.filter(({ id }) => !running.some((run) => run.id === id));
    waiting.sort((a, b) => b.priority - a.priority || a.id - b.id);
    const firsts = waiting.filter((run) => run === waiting.find(({ bench }) => bench === run.bench));
    const held = await Promise.all(firsts.map(({ id }) => get(`runs/${id}/progress`, { signal })));
    const rows = [...running, ...waiting].map((run) => [
      ...cells(run),
      run.priority,
      mayWrite && cancelButton(run, refusal),
    ]);
    refill(
      list,
      held
        .filter((run) => run.waiting_for && !running.some(({ bench }) => bench === run.bench))
        .map((run) => h("p", { class: "warning" }, `Run ${run.id} is waiting for ${run.waiting_for}.`)),
      rows.length
        ? table("Runs in the queue", columns, rows)
        : h("p", { class: "muted" }, "Nothing is running or waiting."),
      queued.length === MOST_WAITING &&
        h("p", { class: "muted" }, `These are the newest ${MOST_WAITING}. Search below for others.`),
    );
  }

  poll(() => reporting(problem, load), 1000, signal);
  return card("Running and waiting", problem, refusal, list);
}

export function allRuns({ signal }) {
  const [list, problem] = [h("div"), alertLine()];
  const columns = [...COLUMNS, { title: "Trials", numeric: true }, { title: "Submitted" }, { title: "Tags" }];
  // For each page turned, the last id of the one before.
  let turned = [];
  let shown = [];

  async function load(turn) {
    const found = await get("runs", {
      query: { search: search.value, before: turned.at(-1), limit: PAGE + 1 },
      signal: turn,
    });
    shown = found.slice(0, PAGE);
    newer.disabled = !turned.length;
    older.disabled = found.length <= PAGE;
    pager.hidden = newer.disabled && older.disabled;
    const rows = shown.map((run) => [...cells(run), run.trial_count, moment(run.created_at), parameters(run.tags)]);
    const none = h("p", { class: "muted" }, search.value ? "No run matches." : "There are no runs yet.");
    refill(list, rows.length ? table("Runs found", columns, rows) : none);
  }

  const reload = latest((turn) => reporting(problem, () => load(turn)), 100, signal);
  const turnTo = (pages) => {
    turned = pages;
    reload();
  };
  const search = h("input", {
    type: "search",
    maxlength: 200,
    placeholder: "Name, bench, status, tag",
    oninput: () => turnTo([]),
  });
  const newer = button("Newer", () => turnTo(turned.slice(0, -1)));
  const older = button("Older", () => turnTo([...new Set([...turned, shown.at(-1).id])]));
  const pager = h("div", { class: "row", hidden: true }, newer, older);
  poll(reload, 2000, signal);
  return card("All runs", field("Search", search), problem, list, pager);
}
