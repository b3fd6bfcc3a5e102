// How readings become heights. BokehJS cannot change a plot's scale once it is shown, so logarithms are taken here.

import { prefixed } from "../format.js";
import { fitted } from "./shapes.js";

// Noise around zero would otherwise stretch the axis over decades that hold nothing.
const DEEPEST = 30;

const remade = (found, change) => ({
  ...found,
  ...Object.fromEntries(["min", "mean", "max"].map((key) => [key, found[key].map(change)])),
});

/** Gives `{heights, range, unit}`. Amperes get the prefix that suits them. */
export function linear(found) {
  const largest = [...found.min, ...found.max].reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const [unit, factor] = found.unit === "A" ? prefixed(largest, "A") : [found.unit, 1];
  const heights = remade(found, (value) => value * factor);
  return { heights, range: fitted([...heights.min, ...heights.max]), unit };
}

/** Also gives the `ticks`, and a `note` if readings lie under the axis. With no mean above zero, it is linear. */
export function logarithmic(found, sleepA) {
  const means = found.mean.filter((mean) => mean > 0).sort((a, b) => a - b);
  if (!means.length) return { ...linear(found), note: "no mean is above zero, so the axis is linear" };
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

function spelt(value, base) {
  const [unit, factor] = prefixed(value, base);
  return `${Number((value * factor).toPrecision(3))} ${unit}`.replace("-", "−");
}
