// Reads out the point of a trace that is under the pointer, or that the keys have moved to.

import { fill, h } from "../dom.js";
import { count } from "../format.js";
import { SERIES_COLORS } from "../plot/plot.js";
import { unitFor } from "../plot/scale.js";

const STEPS = { ArrowLeft: -1, ArrowRight: 1 };
const MOST_NAMED = 3;

export function readout(plot, area) {
  const element = h("div", { class: "readout", role: "status" });
  const ring = plot.addCursor(SERIES_COLORS[0]);
  let [shown, timeS] = [null, null];

  /** The places of the points that are in view. */
  const places = () =>
    [...(shown?.found.time_s.entries() ?? [])]
      .filter(([, time]) => time >= plot.x.start && time <= plot.x.end)
      .map(([at]) => at);

  function nearest(among, time) {
    const away = (at) => Math.abs(shown.found.time_s[at] - time);
    return among.reduce((best, at) => (away(at) < away(best) ? at : best), among[0]);
  }

  function read(at) {
    timeS = shown?.found.time_s[at] ?? null;
    ring(timeS !== null && { x: timeS, y: shown.heights.mean[at] });
    if (timeS === null) return fill(element);
    const { found, intervalS, tableUnits, stretches } = shown;
    const spelt = (value) => {
      const [unit, factor] = unitFor(Math.abs(value), found.unit, tableUnits);
      return `${(value * factor).toPrecision(4)} ${unit}`.replace("-", "−");
    };
    const digits = Math.min(Math.max(Math.ceil(-Math.log10(intervalS || 1)) + 1, 1), 9);
    const spread =
      found.count[at] > 1 &&
      `the mean of ${count(found.count[at], "sample")}, from ${spelt(found.min[at])} to ${spelt(found.max[at])}`;
    const here = stretches.between(timeS, timeS);
    // A span's label has its trial.
    const named = here.filter(({ kind, trial }) => kind || !here.some((other) => other.kind && other.trial === trial));
    const rest = [spread, ...named.slice(0, MOST_NAMED).map(({ label }) => label)].filter(Boolean);
    fill(
      element,
      h("b", {}, `${spelt(found.mean[at])} at ${timeS.toFixed(digits)} s`),
      rest.map((text) => ` · ${text}`),
    );
  }

  plot.figure.on_event("mousemove", ({ x }) => read(nearest(places(), x)));
  area.addEventListener("pointerleave", () => document.activeElement === area || read());
  area.addEventListener("keydown", (event) => {
    const step = event.shiftKey && STEPS[event.key];
    if (!step || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    const among = places();
    const at = timeS === null ? among.at(step > 0 ? 0 : -1) : nearest(among, timeS) + step;
    if (among.includes(at)) read(at);
  });

  /** Takes `{found, heights, intervalS, tableUnits, stretches}` whenever the trace is drawn anew. */
  function take(latest) {
    shown = latest;
    if (timeS !== null) read(timeS >= plot.x.start && timeS <= plot.x.end ? nearest(places(), timeS) : undefined);
  }

  return { element, take };
}
