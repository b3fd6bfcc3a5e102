// The controls of a question. Each gives `{element, show}`, and stays in place, so that an answer takes no focus away.

import { field, h, refill } from "../dom.js";

/** `show` takes the value, and the options as values or as pairs of value and text. Without them, the last stay. */
export function menu(label, onpick) {
  const select = h("select", { "aria-label": label, onchange: () => onpick(select.value) });
  const element = field(label, select);
  let pairs = [];
  element.hidden = true;

  function show(value = "", options = pairs) {
    pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
    const listed = pairs.some(([own]) => own === value) ? pairs : [[value, value || "Default"], ...pairs];
    refill(
      select,
      listed.map(([own, text]) => h("option", { value: own }, text)),
    );
    select.value = value;
    element.hidden = listed.length < 2 && !value;
  }

  return { element, show };
}

/** Text that counts on Enter, or when the focus leaves it. */
export function entry(label, placeholder, onpick, size = 7) {
  const input = h("input", { placeholder, size, onchange: () => onpick(input.value.trim()) });
  let shown = "";

  function show(value = "") {
    // What is being typed stays, unless the address has changed under it.
    if (value !== shown) input.value = shown = value;
  }

  return { element: field(label, input), show };
}

export function tick(label, onpick) {
  const input = h("input", { type: "checkbox", onchange: () => onpick(input.checked) });
  return { element: h("label", { class: "tick" }, input, label), show: (isOn) => (input.checked = isOn) };
}
