// What the device printed, a trial at a time. It follows the run until the user picks a trial.

import { onViewChange, setView, view } from "../address.js";
import { file, reporting } from "../api.js";
import { alertLine, card, field, h, refill } from "../dom.js";
import { parameters } from "../format.js";
import { latest } from "../timing.js";
import { actionButton, save } from "../actions.js";
import { MOST_CHARACTERS, longText } from "./long-text.js";
import { noSuchTrial } from "./stretches.js";

export function consoleSection({ id, signal }) {
  const [about, problem] = [h("span", { class: "muted" }), alertLine()];
  const printed = (trial, turn) => file(`runs/${id}/console`, { query: { trial }, signal: turn });
  let trials = [];
  // The trial that is shown, and whether it is not worth fetching again each second.
  let [shown, isSettled] = [null, false];

  async function load(turn) {
    const trial = trials[number.valueAsNumber - 1];
    if (!trial) {
      refill(about, number.value && noSuchTrial(number.value, trials));
      shown = null;
      return output.set("", { isNew: true });
    }
    if (trial.trial === shown && isSettled) return;
    const text = await (await printed(trial.trial, turn)).text();
    if (turn.aborted) return;
    const attempts = trial.attempts > 1 && `${trial.attempts} attempts`;
    refill(
      about,
      [`of ${trials.length}`, parameters(trial.params), trial.status, attempts].filter(Boolean).join(" · "),
    );
    output.set(text, { isNew: trial.trial !== shown, isGrowing: trial.status === "running" });
    [shown, isSettled] = [trial.trial, text.length > MOST_CHARACTERS || !["pending", "running"].includes(trial.status)];
  }

  const reload = latest((turn) => reporting(problem, () => load(turn)), 50, signal);
  const number = h("input", { type: "number", min: 1, value: view().console ?? 1, oninput: pick });
  const output = longText(() => trials[shown - 1]?.status === "running" && ((isSettled = false), reload()));
  let isPicked = "console" in view();

  function pick() {
    isPicked = true;
    setView({ console: number.value });
    reload();
  }

  function update(run) {
    const before = trials[shown - 1];
    trials = run.trials;
    number.max = trials.length;
    const now = trials[shown - 1];
    isSettled &&= before?.status === now?.status && before?.attempts === now?.attempts;
    const telling =
      trials.find(({ status }) => status === "running") ?? trials.find(({ status }) => status === "failed");
    if (!isPicked && telling) number.value = telling.trial;
    return reload();
  }

  onViewChange(({ console: trial }) => {
    isPicked = Boolean(trial);
    number.value = trial ?? number.value;
    reload();
  }, signal);
  const download = (label, trialOf, name) =>
    actionButton(label, problem, async () => save(await printed(trialOf(), signal), `run-${id}-${name()}.txt`));
  const downloads = h(
    "div",
    { class: "row end" },
    download(
      "Download this trial",
      () => shown ?? number.value,
      () => `trial-${number.value}`,
    ),
    download(
      "Download all",
      () => null,
      () => "console",
    ),
  );
  const controls = h("div", { class: "row" }, field("Trial", number), about, downloads);
  return { element: card("Console", controls, problem, output.elements), update, tick: reload };
}
