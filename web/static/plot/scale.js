// How readings become heights. BokehJS cannot change a plot's scale once it is shown, so logarithms are taken here.

import { prefixed } from "../format.js";
import { fitted } from "./shapes.js";

// Noise around zero would otherwise stretch the axis over decades that hold nothing.
const DEEPEST = 30;

const remade = (found, change) => ({
  ...found,
  ...Object.fromEntries(["min", "mean", "max"].map((key) => [key, found[key].map(change)])),
});

const FIXED_UNITS = { "°C": ["°C", 1], Hz: ["MHz", 1e-6], "": ["%", 100] };

/** The unit for readings up to `largest`, and its factor. One that the tables use is kept while it reads well. */
export function unitFor(largest, base, tableUnits = []) {
  if (base in FIXED_UNITS) return FIXED_UNITS[base];
  const near = [1, 10, 0.1].map((times) => prefixed(largest * times, base));
  return near.find(([unit]) => tableUnits.includes(unit)) ?? near[0];
}

/** Gives `{heights, range, unit}`. */
export function linear(found, { tableUnits } = {}) {
  const largest = [...found.min, ...found.max].reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const [unit, factor] = unitFor(largest, found.unit, tableUnits);
  const heights = remade(found, (value) => value * factor);
  return { heights, range: fitted([...heights.min, ...heights.max]), unit };
}

/** Also gives the `ticks`, and a `note` if readings lie under the axis. With no mean above zero, it is linear. */
export function logarithmic(found, { sleepA, tableUnits }) {
  const means = found.mean.filter((mean) => mean > 0).sort((a, b) => a - b);
  if (!means.length) return { ...linear(found, { tableUnits }), note: "no mean is above zero, so the axis is linear" };
  const lowest = found.min.reduce((a, b) => Math.min(a, b));
  // Where each bucket holds a burst, every mean lies far above the sleep current.
  const usual = Math.min(means[Math.floor(means.length / 20)], found.unit === "A" ? sleepA : Infinity);
  const bottom = Math.max(lowest, usual / DEEPEST);
  const heights = remade(found, (value) => Math.log10(Math.max(value, bottom)));
  const start = Math.log10(bottom) - (lowest < bottom ? 0 : 0.25);
  const end = heights.max.reduce((a, b) => Math.max(a, b)) + 0.25;
  const ticks = new Map();
  for (let power = Math.floor(start); power <= end; power++) {
    for (const step of end - start < 2 ? [1, 2, 5] : [1]) {
      ticks.set(power + Math.log10(step), spelt(step * 10 ** power, found.unit));
    }
  }
  const note = lowest < bottom && `readings down to ${spelt(lowest, found.unit)} lie under the axis`;
  return { heights, range: { start, end }, ticks, note };
}

/** Ticks that carry their unit, for an axis whose heights would otherwise begin with zeros. Null for any other. */
export function smallTicks({ start, end }, unit) {
  if (unit in FIXED_UNITS || Math.max(-start, end) >= 0.1) return null;
  const decade = 10 ** Math.floor(Math.log10((end - start) / 5));
  const step = decade * [1, 2, 5, 10].find((times) => times * decade >= (end - start) / 5);
  const [shown, factor] = prefixed(Math.max(-start, end), unit);
  const ticks = new Map();
  for (let at = Math.ceil(start / step); at * step <= end; at++) {
    ticks.set(at * step || 0, `${Number((at * step * factor).toPrecision(10))} ${shown}`.replace("-", "−"));
  }
  return ticks;
}

function spelt(value, base) {
  const [unit, factor] = prefixed(value, base);
  return `${Number((value * factor).toPrecision(3))} ${unit}`.replace("-", "−");
}
