// A field for each option of `labd import`, under the name by which the daemon's advice calls it.

import { ApiError } from "../api.js";
import { field, h } from "../dom.js";

/** With what each takes. */
const TEXTS = {
  name: "NAME",
  tag: "KEY=VALUE; …",
  idle: "FROM:TO",
  "idle-power": "0.86W",
  ops: "N",
  format: "NAME",
  time: "COL, COL:UNIT or 1s",
  power: "COL or COL:UNIT",
  current: "COL or COL:UNIT",
  voltage: "COL or 3V",
  counter: "COL or COL:UNIT",
  energy: "COL or COL:UNIT",
  where: "COL=VALUE; …",
  kind: "instant, mean or unknown",
  start: "REGEX",
  stop: "REGEX",
  offset: "SECONDS",
  "first-span-at": "SECONDS",
  above: "1mA",
  peak: "5mA",
  gap: "2ms",
  "longer-than": "1ms",
  after: "SECONDS",
  pin: "NAME",
  battery: "230mAh",
};
const PAIRS = { tag: "tags", where: "where" };
const FILES = ["console", "windows"];

// Advice quotes a value as a shell needs it.
const unquoted = (text) => text.trim().replace(/^'(.*)'$/, "$1");

export function importOptions() {
  const inputs = new Map([
    ...Object.entries(TEXTS).map(([flag, placeholder]) => [flag, h("input", { placeholder, autocapitalize: "off" })]),
    ["bursts", h("input", { type: "checkbox" })],
    ...FILES.map((flag) => [flag, h("input", { type: "file" })]),
  ]);
  const element = h("div", { class: "import-options" }, [...inputs].map(([flag, input]) => field(`--${flag}`, input)));
  const all = h("input", { type: "checkbox", onchange: show });
  const advised = new Set();
  const isGiven = (input) => (input.type === "checkbox" ? input.checked : Boolean(input.value.trim()));

  function show() {
    for (const [flag, input] of inputs) input.parentNode.hidden = !(all.checked || advised.has(flag) || isGiven(input));
    element.hidden = [...element.children].every((each) => each.hidden);
  }

  function offerThoseIn(advice) {
    for (const [, flag] of advice.matchAll(/--([a-z-]+)/g)) advised.add(flag);
    show();
  }

  function clear() {
    for (const input of inputs.values()) Object.assign(input, { value: "", checked: false });
    advised.clear();
    show();
  }

  /** The request's `options`, and its other files by their role. */
  function read() {
    const [options, files] = [{}, {}];
    for (const [flag, input] of inputs) {
      if (!isGiven(input)) continue;
      if (input.type === "file") files[flag] = input.files[0];
      else if (flag in PAIRS) options[PAIRS[flag]] = pairs(flag, input.value);
      else options[flag.replaceAll("-", "_")] = input.checked || unquoted(input.value);
    }
    return { options, files };
  }

  show();
  return { element, toggle: h("label", { class: "field" }, all, "All options"), offerThoseIn, clear, read };
}

function pairs(flag, text) {
  const pair = (each) => {
    const [, key, value] = /^([^=]+)=(.*)$/.exec(unquoted(each)) ?? [];
    if (!key) throw new ApiError(0, `--${flag}: "${each.trim()}" has no value. Write it as ${TEXTS[flag]}`);
    return [key, value];
  };
  return Object.fromEntries(text.split(";").filter((each) => each.trim()).map(pair));
}
