// One channel of a run, with its stretches shaded. Each zoom asks the daemon for that stretch anew.
// The address holds the `channel`, the `axis`, and either a `trial` or the times `from` and `to`.

import { onViewChange, setView, view } from "../address.js";
import { get, reporting } from "../api.js";
import { alertLine, card, field, fill, h, refill } from "../dom.js";
import { count } from "../format.js";
import { Plot, SERIES_COLORS, legendKey } from "../plot/plot.js";
import { linear, logarithmic } from "../plot/scale.js";
import { fitted, shapes } from "../plot/shapes.js";
import { latest } from "../timing.js";
import { firstChoice, sleeps, traceChannels } from "./channels.js";
import { readout } from "./readout.js";
import { shading } from "./shading.js";
import { Stretches } from "./stretches.js";
import { Zoom } from "./zoom.js";

const POINTS = 1000;
const MOST_DOTS = 150;
const MOST_BURSTS_SHADED = 100;
const FURTHEST_S = 1e9;
const NO_BURSTS = { count: 0, bursts: [] };
const HELP =
  "Drag across the trace to zoom, and point at it to read a sample. " +
  "Keys: + and − zoom, ← and → move, 0 shows the whole run, Shift with ← or → reads a sample.";

export function traceSection({ id, signal }) {
  const area = h("div", { class: "plot trace", tabindex: 0, role: "application", "aria-label": `Trace. ${HELP}` });
  const [legend, inView, problem] = [h("span", { class: "legend" }), h("p", { class: "muted in-view" }), alertLine()];
  const aboutTrial = h("p", { class: "warning", role: "status" });
  const plot = new Plot(area, signal);
  const shade = shading(plot);
  plot.figure.xaxis.axis_label = "seconds from the start of the run";
  const draw = plot.addSeries(SERIES_COLORS[0]);
  const reader = readout(plot, area);
  let [run, stretches, channels, tableUnits, fetched] = [null, null, [], [], null];
  // The user has moved the plot, and the address does not say so yet.
  let isMoved = false;

  /** Bursts change only when a trial ends, so a running run's ticks do not ask again. */
  async function burstsIn(stretch, turn) {
    if (!sleeps(run)) return NO_BURSTS;
    const key = JSON.stringify(stretch);
    if (fetched?.key !== key) {
      const query = { ...stretch, most: MOST_BURSTS_SHADED };
      fetched = { key, ...(await get(`runs/${id}/bursts`, { query, signal: turn })) };
    }
    return fetched;
  }

  /** Back returns to the whole run, and not through every step of a zoom. */
  function keepPlace(place) {
    const isWhole = ({ from, trial }) => from == null && !trial;
    setView({ from: null, to: null, trial: null, ...place }, { asStep: isWhole(view()) && !isWhole(place) });
  }

  function keepMove() {
    const digits = digitsFor(zoom.toS - zoom.fromS) + 2;
    keepPlace(zoom.isWhole ? {} : { from: zoom.fromS.toFixed(digits), to: zoom.toS.toFixed(digits) });
    [isMoved, trial.value] = [false, ""];
    refill(aboutTrial);
  }

  /** It is done anew on every tick, since the trial may not have begun, or may still be running. */
  function goToTrial(typed) {
    const { times, said } = stretches.ofTrial(typed);
    refill(aboutTrial, said);
    zoom.place(times && fitted(times));
  }

  function showAddress() {
    if (!run) return;
    const { from, to, trial: typed = "", channel, axis: kind } = view();
    // That a device sleeps shows only once its first trial has ended.
    choice.value = channels.some(({ label }) => label === channel) ? channel : firstChoice(run, channels)?.label;
    axis.value = ["linear", "logarithmic"].includes(kind) ? kind : sleeps(run) ? "logarithmic" : "linear";
    if (!isMoved) {
      if (trial.value !== typed) trial.value = typed;
      refill(aboutTrial);
      const [start, end] = [Number(from), Number(to)];
      if (!typed) zoom.place(-FURTHEST_S < start && start < end && end < FURTHEST_S ? { start, end } : null);
    }
    return reload();
  }

  async function load(turn) {
    const channel = channels.find(({ label }) => label === choice.value);
    if (!channel) return;
    if (isMoved) keepMove();
    zoom.extend(0, stretches.catchUp());
    if (view().trial) goToTrial(view().trial);
    // A sample past each edge carries the line out to it.
    const margin = 1.5 * channel.interval_s;
    const stretch = zoom.isWhole
      ? {}
      : { from: Math.max(zoom.fromS - margin, -FURTHEST_S), to: Math.min(zoom.toS + margin, FURTHEST_S) };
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
    const sleepA = run.trials.reduce(
      (least, { activity }) => (activity?.sleep_current_a > 0 ? Math.min(least, activity.sleep_current_a) : least),
      Infinity,
    );
    const { heights, range, unit, ticks, note } = scale(found, { sleepA, tableUnits });
    draw(shapes(heights, Math.max(channel.interval_s, (toS - fromS) / POINTS)), {
      everyDot: single && counts.length <= MOST_DOTS,
    });
    plot.setTicks(ticks);
    plot.figure.yaxis.axis_label = unit ?? "";
    plot.y.setv(range);
    stretches.setChannel(channel.name);
    reader.take({ found, heights, intervalS: channel.interval_s, tableUnits, stretches });
    const shaded = bursts.map(({ start_s, duration_s }) => ({
      kind: "burst",
      from: start_s,
      to: start_s + duration_s,
    }));
    const { keys, names } = shade([...stretches.between(fromS, toS), ...shaded], area.clientWidth || POINTS);
    refill(
      legend,
      legendKey(SERIES_COLORS[0], "line", `${single ? "samples" : "mean"}, in ${unit ?? found.unit}`),
      !single && legendKey(SERIES_COLORS[0], "area", "min–max"),
      keys,
    );
    const rounded = (seconds) => seconds.toFixed(digitsFor(toS - fromS)).replace(/^-(?=[0.]+$)/, "");
    const samples = count(
      counts.reduce((sum, number) => sum + number, 0),
      "sample",
    );
    if (burstCount) names.push(count(burstCount, "burst") + (bursts.length ? "" : ", too many to shade"));
    refill(inView, [`${rounded(fromS)} to ${rounded(toS)} s: ${samples}`, ...names, note].filter(Boolean).join(" · "));
  }

  const reload = latest((turn) => reporting(problem, () => load(turn)), 80, signal);
  const zoom = new Zoom(plot, area, () => ((isMoved = true), reload()));
  const choose =
    (key) =>
    ({ target }) => (setView({ [key]: target.value }), reload());
  const choice = h("select", { onchange: choose("channel") });
  const axis = h("select", { onchange: choose("axis") }, h("option", {}, "linear"), h("option", {}, "logarithmic"));
  const axisField = field("Axis", axis);
  const trial = h("input", { type: "number", min: 1, oninput: pickTrial });

  function pickTrial() {
    isMoved = false;
    keepPlace({ trial: trial.value });
    showAddress();
  }

  function update(now, overview) {
    const recorded = traceChannels(now);
    element.hidden = !recorded.length;
    if (channels.length !== recorded.length) {
      fill(
        choice,
        recorded.map(({ label }) => h("option", { value: label }, label)),
      );
    }
    [run, stretches, channels, fetched] = [now, new Stretches(now, overview), recorded, null];
    tableUnits = overview.tables.flatMap(({ columns }) => columns.map(({ unit }) => unit));
    trial.max = run.trial_count;
    return showAddress();
  }

  onViewChange(() => ((isMoved = false), showAddress()), signal);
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
    aboutTrial,
    problem,
    h("figure", {}, area, reader.element, caption),
    h("p", { class: "muted help" }, HELP),
  );
  return { element, update, tick: reload };
}

/** The decimals that tell times apart in a view of this width. */
const digitsFor = (widthS) => Math.min(Math.max(2 - Math.floor(Math.log10(widthS)), 0), 9);
