// The options of `labd compare`. The address has each under the name that the API gives it.

import { view } from "../address.js";
import { entry, menu, tick } from "../answers/controls.js";
import { fill, h } from "../dom.js";
import { joinValues, splitValues } from "./values.js";

const LIMITS = { equivalent: "Equivalent within", fail_above: "Fail above", fail_below: "Fail below" };
const SWITCHES = { all_pairs: "All pairs", no_correction: "No correction" };
const OF_ONE_BY = { values: null, reference: null };

export function compareForm(change) {
  const each = (labels, make) => Object.entries(labels).map(([key, label]) => ({ key, ...make(key, label) }));
  const runs = entry("Runs", "such as 12,15", (runs) => change({ runs, by: null, ...OF_ONE_BY }), 14);
  const by = menu("By", (by) => change({ by, ...OF_ONE_BY }));
  const metric = menu("Metric", (metric) => change({ metric }));
  const reference = menu("Reference", (reference) => change({ reference }));
  const limits = each(LIMITS, (key, label) => entry(label, "none", (text) => change({ [key]: asPercent(text) })));
  const switches = each(SWITCHES, (key, label) => tick(label, (isOn) => change({ [key]: isOn || null })));
  const values = h("div", { class: "row", role: "group", "aria-label": "Values", hidden: true });
  let [choices, series, ticks] = [{ by: {}, metrics: [] }, [], []];

  function picked() {
    const named = (value) => (!series.includes(value) && series.includes(`run ${value}`) ? `run ${value}` : value);
    return view().values ? splitValues(view().values).map(named) : series;
  }

  function pick(value, isOn) {
    const kept = picked().filter((own) => own !== value && series.includes(own));
    const { reference } = view();
    const line = joinValues(isOn ? [...kept, value] : kept);
    change({ by: shownBy, values: line, reference: kept.includes(reference) ? reference : null });
  }

  let shownBy;

  /** `known` is the address, with what the daemon chose where that is silent. */
  function show(known, offered = choices) {
    choices = offered;
    shownBy = known.by;
    const now = Object.hasOwn(choices.by, known.by) ? choices.by[known.by] : [];
    if (joinValues(now) !== joinValues(series)) {
      ticks = (series = now).map((value) => tick(value, (isOn) => pick(value, isOn)));
      fill(values, h("span", { class: "muted" }, "Values"), elements(ticks));
    }
    const chosen = picked();
    values.hidden = !series.length || (series.length < 3 && !known.values);
    ticks.forEach((own, at) => own.show(chosen.includes(series[at])));
    runs.show(known.runs);
    by.show(known.by, Object.keys(choices.by));
    metric.show(known.metric, choices.metrics);
    reference.show(known.reference, chosen);
    for (const own of limits) own.show(known[own.key]);
    for (const own of switches) own.show(/^(true|1|yes|on)$/i.test(known[own.key]));
  }

  const element = [
    h("div", { class: "row" }, elements([runs, by, metric, reference])),
    values,
    h("div", { class: "row" }, elements([...limits, ...switches])),
  ];
  return { element, show };
}

const elements = (controls) => controls.map((control) => control.element);

const asPercent = (text) => (/^[\d.]+$/.test(text) ? `${text}%` : text);
