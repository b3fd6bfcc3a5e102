// A bench's channels of one quantity, against seconds before now.

import { h, refill } from "../dom.js";
import { duration, reading } from "../format.js";
import { LIMIT_COLOR, Plot, SERIES_COLORS, SPAN_COLOR, legendKey } from "../plot/plot.js";
import { smallTicks } from "../plot/scale.js";
import { fitted, shapes } from "../plot/shapes.js";

const NOTHING = { time_s: [], min: [], mean: [], max: [], newest: 0 };

export function livePlot(title, channels, firstColor, signal) {
  const { quantity, unit } = channels[0];
  const area = h("div", { class: "plot", role: "img", "aria-label": `${title} in ${unit}`, "data-quantity": quantity });
  const legend = h("span", { class: "legend" });
  const plot = new Plot(area, signal);
  plot.figure.xaxis.formatter = new Bokeh.PrintfTickFormatter({ format: "%d s" });
  const shade = plot.addShading(SPAN_COLOR);
  const colors = channels.map((_, at) => SERIES_COLORS[(firstColor + at) % SERIES_COLORS.length]);
  const draws = colors.map((color) => plot.addSeries(color));
  const limited = channels.filter((channel) => channel.limit !== null);
  for (const { limit } of limited) plot.addLimit(limit);

  function update(bench) {
    const all = channels.map((channel) => bench.series.get(channel.name) ?? NOTHING);
    const newest = Math.max(...all.map((series) => series.newest));
    const now = Math.max(bench.status.time, newest);
    all.forEach((series, at) => draws[at](shapes(series, Math.max(channels[at].interval_s, bench.bucketS), now)));
    shade(bench.spans.map((span) => [span.from - now, span.to - now]));
    const landmarks = [...limited.map(({ limit }) => limit), ...(quantity === "power" ? [0] : [])];
    plot.x.setv({ start: -bench.windowS, end: 0 });
    plot.y.setv(fitted(all.flatMap((series) => [...series.min, ...series.max]).concat(landmarks)));
    plot.setTicks(smallTicks(plot.y, unit));
    if (newest) area.dataset.newest = newest;
    area.dataset.spans = bench.spans.length;
    refill(
      legend,
      channels.map((channel, at) => legendKey(colors[at], "line", `${channel.label} `, newestReading(bench, channel))),
      limited.map(({ label, limit }) =>
        legendKey(LIMIT_COLOR, "dashed", `${label} limit ${limit.toLocaleString()} ${unit}`),
      ),
      bench.spans.length > 0 && legendKey(SPAN_COLOR, "area", "span"),
    );
  }

  const caption = h("figcaption", {}, h("h3", {}, title, h("small", {}, ` ${unit}`)), legend);
  return { element: h("figure", {}, caption, area), update };
}

function newestReading({ status }, { label, interval_s }) {
  const newest = status.readings[label];
  if (!newest) return "no reading";
  const ageS = status.time - newest.time;
  if (ageS > 3 * interval_s + 3) return h("span", { class: "error" }, `stale for ${duration(ageS)}`);
  return h("b", {}, reading(newest.value, newest.unit));
}
