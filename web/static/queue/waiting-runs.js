// The runs that are going or waiting.

import { get, reporting } from "../api.js";
import { cancelButton, onAsked } from "../cancel.js";
import { alertLine, card, h, refill, table } from "../dom.js";
import { latest, poll } from "../timing.js";
import { RUN_COLUMNS, runCells } from "./run-cells.js";

const MOST_WAITING = 200;
const AIMING_MS = 2500;
const COLUMNS = [...RUN_COLUMNS, { title: "Priority", numeric: true }];

/** `onshown` is called whenever it has been drawn. */
export function waitingRuns({ mayWrite, signal }, onshown) {
  const [problem, refusal] = [alertLine(), alertLine()];
  let pointedAt = -Infinity;
  const point = () => (pointedAt = performance.now());
  const list = h("div", { class: "run-list waiting-runs", onpointermove: point, onpointerdown: point });
  let shown = null;

  async function load(turn) {
    const ask = (path, query) => get(path, { query, signal: turn });
    const withStatus = (status) => ask("runs", { status, limit: MOST_WAITING });
    const [running, queued] = await Promise.all([withStatus("running"), withStatus("queued")]);
    const waiting = queued.filter(({ id }) => !running.some((run) => run.id === id));
    waiting.sort((a, b) => b.priority - a.priority || a.id - b.id);
    const all = [...running, ...waiting];
    const firsts = waiting.filter((run) => run === all.find(({ bench }) => bench === run.bench));
    const held = await Promise.all(firsts.map(({ id }) => ask(`runs/${id}/progress`)));
    const runs = performance.now() - pointedAt < AIMING_MS ? await inTheirPlaces(all, ask) : all;
    shown = { runs, held: held.filter((run) => run.waiting_for), isCut: queued.length === MOST_WAITING };
    draw();
  }

  /** While someone aims at a row, none moves: a run that has ended stays, and a new one goes last. */
  async function inTheirPlaces(runs, ask) {
    const before = shown?.runs ?? [];
    const renewed = async (run) =>
      runs.find(({ id }) => id === run.id) ?? { ...run, ...(await ask(`runs/${run.id}/progress`)) };
    const added = runs.filter(({ id }) => !before.some((run) => run.id === id));
    return [...(await Promise.all(before.map(renewed))), ...added];
  }

  function draw() {
    if (!shown) return;
    const columns = mayWrite ? [...COLUMNS, { title: "Action", numeric: true }] : COLUMNS;
    const row = (run) => [...runCells(run), run.priority, ...(mayWrite ? [cancelButton(run, refusal)] : [])];
    refill(
      list,
      shown.runs.length
        ? table("Runs in the queue", columns, shown.runs.map(row))
        : h("p", { class: "muted" }, "Nothing is running or waiting."),
      shown.held.map((run) => h("p", { class: "warning" }, `Run ${run.id} is waiting for ${run.waiting_for}.`)),
      shown.isCut && h("p", { class: "muted" }, `These are the newest ${MOST_WAITING}. Search below for others.`),
    );
    onshown();
  }

  const reload = latest((turn) => reporting(problem, () => load(turn)), 0, signal);
  onAsked(signal, { redraw: draw, reload });
  poll(reload, 1000, signal);
  // What comes and goes is below the rows, so that it does not move them.
  return card("Running and waiting", list, problem, refusal);
}
