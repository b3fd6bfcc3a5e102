// Numbers and times as text. Results are not rounded here: the daemon does that, as for the terminal.

export const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

export const parameters = (params) =>
  Object.entries(params)
    .map((pair) => pair.join("="))
    .join(" ");

export const moment = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });

export function duration(seconds) {
  if (seconds < 90) return `${Math.round(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** The unit that suits a value, and what the value is multiplied by to be in it. */
export function prefixed(value, unit) {
  const thousands = Math.min(Math.max(-Math.floor(Math.log10(Math.abs(value) || 1) / 3 + 1e-9), 0), 4);
  return [["", "m", "µ", "n", "p"][thousands] + unit, 1000 ** thousands];
}

export function reading(value, unit) {
  if (unit === "°C") return `${value.toFixed(1)} °C`;
  if (unit === "Hz") return `${(value / 1e6).toFixed(0)} MHz`;
  if (!unit) return `${(100 * value).toFixed(0)} %`;
  return Math.abs(value) < 0.1 ? `${(value * 1000).toPrecision(3)} m${unit}` : `${value.toPrecision(4)} ${unit}`;
}

/** Of a Progress document. */
export function currentTrial({ trial, trial_count, warmup, params, remaining_s }) {
  if (trial === null) return "Preparing";
  const left = remaining_s !== null && `about ${duration(remaining_s)} left`;
  return [`Trial ${trial} of ${trial_count}`, warmup && "warm-up", parameters(params), left]
    .filter(Boolean)
    .join(" · ");
}
