// Where a history's values lie in its chart, in percent from the left and from the top.

const [MOST_ACROSS, ABOUT_UP] = [5, 4];

/** Runs with one value of the tag share a place. `half` is half the distance between two places. */
export function across(points) {
  const values = [...new Set(points.map((point) => point.at))];
  const places = new Map(values.map((value, place) => [value, (100 * (place + 0.5)) / values.length]));
  const every = Math.ceil(values.length / MOST_ACROSS);
  const named = values.filter((_, place) => place % every === Math.floor(every / 2));
  return { x: (at) => places.get(at), half: 50 / values.length, ticks: named.map((at) => [places.get(at), at]) };
}

/** The ticks are round numbers once multiplied by `scale`. */
export function upwards(figures, scale) {
  const [least, most] = [Math.min, Math.max].map((pick) => scale * figures.reduce((a, b) => pick(a, b)));
  const margin = Math.max(0.08 * (most - least), 0.001 * Math.abs(most)) || 1;
  const [low, high] = [least - margin, most + margin];
  const y = (figure) => (100 * (high - figure * scale)) / (high - low);
  const power = Math.floor(Math.log10((high - low) / ABOUT_UP));
  const step = [1, 2, 5, 10].map((own) => own * 10 ** power).find((own) => (high - low) / own <= ABOUT_UP + 2);
  const digits = Math.min(Math.max(-Math.floor(Math.log10(step) + 1e-9), 0), 20);
  const ticks = [];
  for (let steps = Math.ceil(low / step); steps * step <= high; steps++) {
    ticks.push([y((steps * step) / scale), (steps * step).toFixed(digits).replace("-", "−")]);
  }
  return { y, ticks };
}
