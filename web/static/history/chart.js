// A history's runs, levels and changes. Each point is a link, which a canvas could not give to a keyboard.

import { fill, h } from "../dom.js";
import { across, upwards } from "./axes.js";

const MOST_WITH_BARS = 200;
const HELP = "A point opens its run. With one focused, ← and → move to the next, and Home and End to the ends.";
const MARKS = { step: "step", creep: "creep", unlike: "setup changed", alike: "changed, still compared" };

/** `describe(index)` words a point, with the daemon's rounding. */
export function historyChart({ history, unit, scale }, describe) {
  const { points } = history;
  const isCrowded = points.length > MOST_WITH_BARS;
  const reach = ({ ci95 }) => (isCrowded ? 0 : (ci95 ?? 0));
  const ends = points.flatMap((point) => [point.mean - reach(point), point.mean + reach(point), point.level]);
  const [{ x, half, ticks: named }, { y, ticks }] = [across(points), upwards(ends, scale)];
  const marks = marksOf(history, x, half);
  const links = points.map((point, index) =>
    h("a", {
      href: `#/runs/${point.run_id}`,
      class: `point${point.outlier ? " outlier" : ""}${point.flags.length ? " flagged" : ""}`,
      style: `left: ${x(point.at)}%; top: ${y(point.mean)}%`,
      tabindex: index === points.length - 1 ? 0 : -1,
      "aria-label": describe(index),
    }),
  );
  const reading = h("p", { class: "reading muted" }, HELP);
  const read = ({ target }) => target.matches(".point") && fill(reading, target.ariaLabel);
  const lines = drawing({
    grid: ticks.map(([top]) => `M0 ${top}H100`),
    bars: points.filter(reach).map((own) => `M${x(own.at)} ${y(own.mean - own.ci95)}V${y(own.mean + own.ci95)}`),
    level: levels(history).map((piece) => {
      const corners = piece.map((own) => `${x(own.at)} ${y(own.level)}`).join("L");
      return `M${x(piece[0].at) - 0.8 * half} ${y(piece[0].level)}L${corners}h${0.8 * half}`;
    }),
  });
  const area = h(
    "div",
    { class: "area", role: "group", "aria-label": "Points", onpointerover: read, onfocusin: read, ...roving(links) },
    marks.map(([kind, from, to]) => h("i", { "data-mark": kind, style: `left: ${from}%; width: ${to - from}%` })),
    lines,
    links,
  );
  const keys = [
    ["point", isCrowded ? "run" : "run, with its 95 % interval"],
    points.some((point) => point.flags.length) && ["point flagged", "flagged"],
    points.some((point) => point.outlier) && ["point outlier", "outlier"],
    ["level", "level"],
  ].filter(Boolean);
  const legend = [
    keys.map(([kind, text]) => h("span", {}, h("i", { class: kind }), text)),
    [...new Set(marks.map(([kind]) => kind))].map((kind) => h("span", {}, h("i", { "data-mark": kind }), MARKS[kind])),
  ];
  const labels = (side, all) => all.map(([at, text]) => h("span", { style: `${side}: ${at}%` }, text));
  const widest = Math.max(...ticks.map(([, text]) => text.length));
  return h(
    "figure",
    { class: `history${isCrowded ? " crowded" : ""}` },
    h("figcaption", {}, history.metric + (unit ? ` (${unit})` : ""), h("span", { class: "legend" }, legend)),
    h(
      "div",
      { class: "frame", style: `--widest: ${widest}ch` },
      h("div", { class: "up" }, labels("top", ticks)),
      area,
      h("div", { class: "across" }, labels("left", named)),
    ),
    reading,
  );
}

/** Each is a kind, and where it begins and ends. */
function marksOf({ changes, setup_changes }, x, half) {
  const before = (kind, at) => [kind, x(at) - half, x(at) - half];
  return [
    ...setup_changes.map(({ comparable, at }) => before(comparable ? "alike" : "unlike", at)),
    ...changes.map(({ kind, since, at }) => (kind === "step" ? before(kind, at) : [kind, x(since), x(at)])),
  ];
}

/** The points in pieces, which break at each step and between setups. */
function levels({ points, changes }) {
  const stepped = new Set(changes.filter(({ kind }) => kind === "step").map((step) => step.run_id));
  const [pieces, open] = [[], new Map()];
  for (const point of points) {
    if (!open.has(point.setup) || stepped.has(point.run_id)) pieces.push(open.set(point.setup, []).get(point.setup));
    open.get(point.setup).push(point);
  }
  return pieces;
}

/** Takes the strokes of each class, in percent of the area. */
function drawing(strokes) {
  const make = (tag, attributes) => {
    const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    return element;
  };
  const paths = Object.entries(strokes).map(([kind, own]) => make("path", { class: kind, d: own.join("") }));
  return fill(make("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", "aria-hidden": true }), paths);
}

/** All the links are one stop for Tab, and the arrows move among them. */
function roving(links) {
  function onkeydown(event) {
    const at = links.indexOf(event.target);
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: links.length - 1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (!links[next]) return;
    for (const link of links) if (link.tabIndex === 0) link.tabIndex = -1;
    links[next].tabIndex = 0;
    links[next].focus();
  }

  return { onkeydown };
}
