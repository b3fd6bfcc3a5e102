// Shades a trace's stretches by their kinds, and names them on the plot, in the legend and in the caption.

import { count } from "../format.js";
import { BASELINE_COLOR, LIMIT_COLOR, SERIES_COLORS, SPAN_COLOR, legendKey } from "../plot/plot.js";

const [BLUE, ORANGE, TEAL, PURPLE, PINK, OLIVE] = SERIES_COLORS;
// The second of each is what several are counted as.
const KINDS = {
  "warm-up": [TEAL, "warm-up trial"],
  reference: [TEAL, "reference trial"],
  repeated: [PURPLE, "repeated attempt"],
  discarded: [PINK, "discarded trial"],
  stopped: [ORANGE, "stopped trial"],
  failed: [LIMIT_COLOR, "failed trial"],
  running: [BLUE, "running trial"],
  baseline: [BASELINE_COLOR],
  "empty loop": [OLIVE, "empty loop"],
  span: [SPAN_COLOR, "span"],
  burst: [SPAN_COLOR],
};
const MOST_NAMED = 3;
const LETTER_PX = 6.5;

/** Gives a function that takes the stretches in view and the plot's width, and gives `{keys, names}`. */
export function shading(plot) {
  const layers = Object.entries(KINDS).map(([kind, [color, noun]]) => ({
    kind,
    color,
    noun,
    shade: plot.addShading(color),
    isEmpty: true,
  }));
  const write = plot.addNames();

  return (visible, widthPx) => {
    const { start, end } = plot.x;
    const pixelS = (end - start) / widthPx;
    const [keys, names, written] = [[], [], []];
    for (const layer of layers) {
      const { kind, color, noun } = layer;
      const own = visible.filter((stretch) => stretch.kind === kind);
      if (own.length || !layer.isEmpty) layer.shade(merged(own, pixelS));
      layer.isEmpty = !own.length;
      if (own.length) keys.push(legendKey(color, "area", kind));
      if (noun) names.push(...(own.length > MOST_NAMED ? [count(own.length, noun)] : own.map(({ label }) => label)));
      // A span's name is the user's text, which BokehJS is not given.
      for (const { from, to, label } of ["span", "burst"].includes(kind) ? [] : own) {
        const x = Math.max(from, start);
        const fits = (text) => text.length * LETTER_PX * pixelS <= Math.min(to, end) - x;
        const text = (kind === "empty loop" ? [kind] : [label, kind]).find(fits);
        const isFree = (other) =>
          other.x > x + text.length * LETTER_PX * pixelS || x > other.x + other.text.length * LETTER_PX * pixelS;
        if (text && written.every(isFree)) written.push({ x, y: plot.y.end, text });
      }
    }
    write(written);
    return { keys, names };
  };
}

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
