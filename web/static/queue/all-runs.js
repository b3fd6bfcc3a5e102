// A searchable list of all runs, from which some can be picked to compare. The address holds the `search`, the `picked`
// runs, and in `before` the last id of each page that was turned.

import { addressOf, onViewChange, setView, view } from "../address.js";
import { get, reporting } from "../api.js";
import { onAsked } from "../cancel.js";
import { alertLine, button, card, field, h, refill, table } from "../dom.js";
import { moment, parameters } from "../format.js";
import { latest, poll } from "../timing.js";
import { RUN_COLUMNS, runCells } from "./run-cells.js";

const PAGE = 20;
const COLUMNS = [...RUN_COLUMNS, { title: "Trials", numeric: true }, { title: "Submitted" }, { title: "Tags" }];

const idsIn = (key) => (view()[key]?.match(/\d+/g) ?? []).map(Number);
const trials = ({ trials_done, trial_count }) =>
  trials_done === trial_count ? trial_count : `${trials_done} of ${trial_count}`;

/** `onshown` is called whenever it has been drawn. */
export function allRuns({ signal }, onshown) {
  const [list, picking, problem] = [h("div", { class: "run-list" }), h("div", { class: "row" }), alertLine()];
  let found = null;

  async function load(turn) {
    const query = { search: search.value, before: idsIn("before").at(-1), limit: PAGE + 1 };
    found = await get("runs", { query, signal: turn });
    newer.disabled = !query.before;
    older.disabled = found.length <= PAGE;
    pager.hidden = newer.disabled && older.disabled;
    draw();
  }

  function draw() {
    if (!found) return;
    const picked = idsIn("picked");
    const row = (run) => [
      ...runCells(run, tickBox(run, picked)),
      trials(run),
      moment(run.created_at),
      parameters(run.tags),
    ];
    const none = h("p", { class: "muted" }, search.value ? "No run matches." : "There are no runs yet.");
    refill(list, found.length ? table("Runs found", COLUMNS, found.slice(0, PAGE).map(row)) : none);
    const compare = () => (location.hash = addressOf("/compare", { runs: picked.join() }));
    refill(
      picking,
      button("Compare", compare, { disabled: picked.length < 2 }),
      h("span", { class: "muted" }, picked.length ? `Picked: ${picked.join(", ")}` : "Tick two or more runs."),
      picked.length > 0 && button("Clear", () => pick([]), { class: "quiet" }),
    );
    onshown();
  }

  function tickBox({ id, trials_done }, picked) {
    const checked = picked.includes(id);
    const others = () => idsIn("picked").filter((each) => each !== id);
    return h("input", {
      type: "checkbox",
      checked,
      disabled: !trials_done && !checked,
      "aria-label": `Pick run ${id}`,
      "data-key": `pick ${id}`,
      onchange: () => pick(checked ? others() : [...others(), id]),
    });
  }

  /** The oldest comes first, and so is what the others are compared with. */
  function pick(ids) {
    setView({ picked: ids.sort((a, b) => a - b).join() });
    draw();
  }

  const reload = latest((turn) => reporting(problem, () => load(turn)), 100, signal);
  function turnTo(pages, options) {
    setView({ search: search.value, before: pages.join() }, options);
    reload();
  }
  const search = h("input", {
    type: "search",
    value: view().search,
    maxlength: 200,
    placeholder: "Name, bench, status, tag",
    oninput: () => turnTo([]),
  });
  const newer = button("Newer", () => turnTo(idsIn("before").slice(0, -1), { asStep: true }));
  const older = button("Older", () => turnTo([...new Set([...idsIn("before"), found[PAGE - 1].id])], { asStep: true }));
  const pager = h("div", { class: "row", hidden: true }, newer, older);
  onViewChange((keys) => ((search.value = keys.search ?? ""), reload()), signal);
  onAsked(signal, { redraw: draw, reload });
  poll(reload, 2000, signal);
  return card("All runs", h("div", { class: "row spread" }, field("Search", search), picking), problem, list, pager);
}
