import { addressOf } from "../address.js";
import { cancelButton, isActive, onAsked, resumeButton, statusBadge } from "../cancel.js";
import { alertLine, badge, h, refill } from "../dom.js";
import { count, currentTrial, duration, moment, parameters } from "../format.js";
import { hasExperiment } from "../actions.js";

export function headingSection({ mayWrite, signal }) {
  const [title, facts, activity] = [h("div", { class: "row" }), h("div"), h("div", { class: "activity" })];
  const refusal = alertLine();
  let shown = null;
  onAsked(signal, { redraw: () => shown && update(shown) });

  function update(run) {
    shown = run;
    const hasBudget = (verdict) => run.budgets.some((each) => each.verdict === verdict);
    const mayResume = run.status !== "done" && hasExperiment(run);
    const action = isActive(run) ? cancelButton(run, refusal) : mayResume && resumeButton(run, refusal);
    const history = h("a", { href: addressOf("/history", { name: run.name }), "data-key": "history" }, "History");
    const actions = h("div", { class: "row end" }, history, mayWrite && action);
    refill(
      title,
      h("h1", {}, `Run ${run.id}: ${run.name}`),
      statusBadge(run),
      run.simulated && badge("simulated"),
      hasBudget("exceeded") && badge("exceeded", "budget exceeded"),
      hasBudget("no figure") && badge("no figure", "budget not judged"),
      actions,
    );
    const done = run.trials.filter((trial) => trial.status === "done").length;
    const log = run.bench === "imported" && run.instruments.log;
    const parts = [
      log ? `Imported from ${log.file}` : `On ${run.bench}`,
      `${done} of ${count(run.trial_count, "trial")} done`,
      run.started_at ? `started ${moment(run.started_at)}` : `submitted ${moment(run.created_at)}`,
      run.took_s !== null && `took ${duration(run.took_s)}`,
      parameters(run.tags),
    ];
    refill(
      facts,
      h("p", { class: "muted" }, parts.filter(Boolean).join(" · ")),
      run.error && h("p", { class: "error" }, run.error),
      run.warnings?.map((warning) => h("p", { class: "warning" }, warning)),
    );
    if (!isActive(run)) refill(activity);
  }

  function tick(progress) {
    const { status, waiting_for, trial, trial_count } = progress;
    if (status === "queued" || waiting_for)
      return refill(activity, h("p", {}, `Waiting for ${waiting_for ?? "its bench"}.`));
    const bar = h("progress", { max: trial_count, value: (trial ?? 1) - 1, "aria-label": "Trials done" });
    refill(activity, h("p", {}, currentTrial(progress)), bar);
  }

  return { element: h("header", { class: "run-heading" }, title, facts, activity, refusal), update, tick };
}
