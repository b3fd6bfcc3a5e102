// A text area with line numbers, which marks the lines that have problems and lists them below.

import { button, fill, h, refill } from "../dom.js";

const EXAMPLE = "Paste an experiment, or drop its file and its uploads here.";

/** `onreplace` is called before the user types, pastes or deletes over the whole text. */
export function editor(initial, { oninput, onreplace }) {
  const numbers = h("pre", { class: "numbers" });
  const marks = h("div");
  const behind = h("div", { class: "behind", "aria-hidden": "true" }, marks, numbers);
  const list = h("ul", { class: "problems", id: "problems", "aria-live": "polite" });
  const area = h("textarea", {
    "aria-label": "Experiment",
    "aria-describedby": "problems",
    placeholder: EXAMPLE,
    wrap: "off",
    rows: 12,
    spellcheck: "false",
    autocapitalize: "off",
    required: true,
    onscroll: () => (behind.style.translate = `0 ${-area.scrollTop}px`),
    onbeforeinput: () => void (unselected().trim() || onreplace()),
    oninput: changed,
  });
  const unselected = () => area.value.slice(0, area.selectionStart) + area.value.slice(area.selectionEnd);

  function number() {
    numbers.textContent = area.value
      .split("\n")
      .map((_, at) => at + 1)
      .join("\n");
  }

  function changed() {
    number();
    fill(marks);
    oninput();
  }

  function select(line) {
    const lines = area.value.split("\n");
    const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
    area.focus();
    area.setSelectionRange(start, start + (lines[line - 1]?.length ?? 0));
    area.scrollTop = (line - 3) * parseFloat(getComputedStyle(area).lineHeight);
  }

  function showProblems(problems) {
    area.ariaInvalid = String(problems.length > 0);
    fill(
      marks,
      problems.map(({ line }) => line && h("div", { class: "mark", style: `--line: ${line}` })),
    );
    const place = (line) => line && button(`Line ${line}`, () => select(line), { class: "link" });
    refill(
      list,
      problems.map(({ line, message }) => h("li", {}, place(line), message)),
    );
  }

  area.value = initial;
  number();
  return {
    element: [h("div", { class: "editor" }, behind, area), list],
    showProblems,
    text: () => area.value,
    setText(text) {
      area.value = text;
      changed();
    },
  };
}
