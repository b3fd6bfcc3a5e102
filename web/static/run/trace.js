// One channel of a run, with its baselines, spans and bursts. Each zoom asks the daemon for that stretch anew.

import { get, reporting } from "../api.js";
import { alertLine, card, field, fill, h, refill } from "../dom.js";
import { count, parameters } from "../format.js";
import { BASELINE_COLOR, Plot, SERIES_COLORS, SPAN_COLOR, legendKey } from "../plot/plot.js";
import { linear, logarithmic } from "../plot/scale.js";
import { fitted, shapes } from "../plot/shapes.js";
import { latest } from "../timing.js";
import { firstChoice, sleeps, traceChannels } from "./channels.js";
import { Zoom } from "./zoom.js";

const POINTS = 1000;
const MOST_DOTS = 150;
const MOST_NAMED = 3;
const MOST_BURSTS_SHADED = 100;
const NO_BURSTS = { count: 0, bursts: [] };
const HELP = "Drag across the trace to zoom. Keys: + and − zoom, ← and → move, 0 shows the whole run.";

export function traceSection({ id, signal }) {
  const area = h("div", { class: "plot trace", tabindex: 0, role: "application", "aria-label": `Trace. ${HELP}` });
  const [legend, inView, problem] = [h("span", { class: "legend" }), h("p", { class: "muted in-view" }), alertLine()];
  const plot = new Plot(area, signal);
  const [shadeBaselines, shadeSpans] = [BASELINE_COLOR, SPAN_COLOR].map((color) => plot.addShading(color));
  plot.figure.xaxis.axis_label = "seconds from the start of the run";
  const draw = plot.addSeries(SERIES_COLORS[0]);
  let [channels, spans, baselines, windows] = [[], [], [], []];
  let [isAsleep, hasChosen, fetched] = [false, false, null];

  /** Bursts change only when a trial ends, so a running run's ticks do not ask again. */
  async function burstsIn(stretch, turn) {
    if (!isAsleep) return NO_BURSTS;
    const key = JSON.stringify(stretch);
    if (fetched?.key !== key) {
      const query = { ...stretch, most: MOST_BURSTS_SHADED };
      fetched = { key, ...(await get(`runs/${id}/bursts`, { query, signal: turn })) };
    }
    return fetched;
  }

  async function load(turn) {
    const channel = channels.find(({ label }) => label === choice.value);
    if (!channel) return;
    // A sample past each edge carries the line out to it.
    const margin = 1.5 * channel.interval_s;
    const stretch = zoom.isWhole
      ? {}
      : { from: Math.max(zoom.fromS - margin, -1e9), to: Math.min(zoom.toS + margin, 1e9) };
    const [found, bursts] = await Promise.all([
      get(`runs/${id}/samples`, { query: { channel: channel.name, points: POINTS, ...stretch }, signal: turn }),
      burstsIn(stretch, turn),
    ]);
    zoom.extend(found.time_s[0] ?? 0, found.time_s.at(-1) ?? 0);
    show(found, channel, bursts);
  }

  function show(found, channel, { count: burstCount, bursts }) {
    const { fromS, toS } = zoom;
    const counts = found.count.filter((_, at) => found.time_s[at] >= fromS && found.time_s[at] <= toS);
    const single = found.count.every((number) => number === 1);
    axisField.hidden = !["current", "power"].includes(channel.quantity);
    const scale = axis.value === "logarithmic" && !axisField.hidden ? logarithmic : linear;
    const sleepA = windows.reduce((least, own) => (own.sleepA > 0 ? Math.min(least, own.sleepA) : least), Infinity);
    const { heights, range, unit, ticks, note } = scale(found, sleepA);
    draw(shapes(heights, Math.max(channel.interval_s, (toS - fromS) / POINTS)), {
      everyDot: single && counts.length <= MOST_DOTS,
    });
    plot.setTicks(ticks);
    plot.y.setv(range);
    const overlaps = ({ from, to }) => to >= fromS && from <= toS;
    const visible = spans.filter(overlaps);
    shadeSpans(merged([...visible, ...bursts.map(stretchOf)], (toS - fromS) / POINTS));
    shadeBaselines(merged(baselines.filter(overlaps), (toS - fromS) / POINTS));
    refill(
      legend,
      legendKey(SERIES_COLORS[0], "line", `${single ? "samples" : "mean"}, in ${unit ?? found.unit}`),
      !single && legendKey(SERIES_COLORS[0], "area", "min–max"),
      baselines.length > 0 && legendKey(BASELINE_COLOR, "area", "baseline"),
      legendKey(SPAN_COLOR, "area", isAsleep && !spans.length ? "burst" : "span"),
    );
    const digits = Math.min(Math.max(2 - Math.floor(Math.log10(toS - fromS)), 0), 9);
    const rounded = (seconds) => seconds.toFixed(digits).replace(/^-(?=[0.]+$)/, "");
    const samples = count(
      counts.reduce((sum, number) => sum + number, 0),
      "sample",
    );
    const named = visible.length > MOST_NAMED ? [count(visible.length, "span")] : visible.map(({ label }) => label);
    if (burstCount) named.push(count(burstCount, "burst") + (bursts.length ? "" : ", too many to shade"));
    refill(inView, [`${rounded(fromS)} to ${rounded(toS)} s: ${samples}`, ...named, note].filter(Boolean).join(" · "));
  }

  const reload = latest((turn) => reporting(problem, () => load(turn)), 80, signal);
  const zoom = new Zoom(plot, area, reload);
  const choose = () => {
    hasChosen = true;
    reload();
  };
  const choice = h("select", { onchange: choose });
  const axis = h("select", { onchange: choose }, h("option", {}, "linear"), h("option", {}, "logarithmic"));
  const axisField = field("Axis", axis);
  const trial = h("input", { type: "number", min: 1, oninput: goToTrial });

  function goToTrial() {
    const own = [...baselines, ...spans, ...windows].filter((stretch) => stretch.trial === trial.valueAsNumber);
    if (!own.length) return;
    const { start, end } = fitted(own.flatMap(({ from, to }) => [from, to]));
    zoom.show(start, end);
  }

  function update(run) {
    const recorded = traceChannels(run);
    element.hidden = !recorded.length;
    if (channels.length !== recorded.length) {
      fill(
        choice,
        recorded.map(({ label }) => h("option", { value: label }, label)),
      );
    }
    [channels, isAsleep, fetched] = [recorded, sleeps(run), null];
    // That a device sleeps shows only once its first trial has ended.
    if (!hasChosen) {
      choice.value = firstChoice(run, recorded)?.label;
      axis.value = isAsleep ? "logarithmic" : "linear";
    }
    trial.max = run.trial_count;
    // Each meter has its own copy of a span.
    spans = run.spans
      .filter(({ meter }) => meter === run.spans[0].meter)
      .flatMap(measuredParts)
      .map((span) => ({
        ...stretchOf(span),
        label: `${span.name} of trial ${span.trial} ${parameters(span.params)}`,
      }));
    windows = run.trials
      .filter(({ activity }) => activity)
      .map(({ trial, activity: own }) => ({ trial, from: own.from_s, to: own.to_s, sleepA: own.sleep_current_a }));
    // An imported run's trials share one.
    baselines = run.trials
      .filter((each) => each.baseline_s && (run.bench !== "imported" || each.trial === 1))
      .map(({ trial, baseline_s: [from, to] }) => ({ trial, from, to }));
    return reload();
  }

  const controls = h(
    "div",
    { class: "row" },
    field("Channel", choice),
    axisField,
    field("Go to trial", trial),
    h("div", { class: "row end" }, zoom.buttons),
  );
  const caption = h("figcaption", {}, inView, legend);
  const element = card(
    "Trace",
    controls,
    problem,
    h("figure", {}, area, caption),
    h("p", { class: "muted help" }, HELP),
  );
  return { element, update, tick: reload };
}

/** A batch's or a slope's own time is that of one call, so its parts show when the device worked. */
const measuredParts = (span) =>
  span.parts
    ?.filter(({ kind }) => kind !== "empty loop")
    .sort((one, other) => one.offset_s - other.offset_s)
    .map(({ offset_s, duration_s }) => ({ ...span, start_s: span.start_s + offset_s, duration_s })) ?? [span];

const stretchOf = ({ trial, start_s, duration_s }) => ({ trial, from: start_s, to: start_s + duration_s });

/** Pairs of times, joined where they are too close to tell apart. */
function merged(stretches, finestS) {
  const pairs = [];
  for (const { from, to } of stretches.toSorted((a, b) => a.from - b.from)) {
    const last = pairs.at(-1);
    if (last && to - from < finestS && from - last[1] < finestS) last[1] = Math.max(last[1], to);
    else pairs.push([from, to]);
  }
  return pairs;
}
