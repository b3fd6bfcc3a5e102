// Shows a text of any length, a part at a time, and finds words in all of it.

import { button, field, fill, h, refill } from "../dom.js";

export const MOST_CHARACTERS = 200_000;

const spelt = (number) => number.toLocaleString("en");

/** `onEnd` is called when the user asks for the end, which may have moved on. */
export function longText(onEnd) {
  const output = h("pre", { class: "console", tabindex: 0, role: "group", "aria-label": "Output" });
  const [place, outcome] = [h("span", { class: "muted" }), h("span", { class: "muted", role: "status" })];
  let [text, start, match] = ["", 0, null];

  function show(from) {
    start = Math.max(Math.min(from, text.length - MOST_CHARACTERS), 0);
    const end = Math.min(start + MOST_CHARACTERS, text.length);
    const [first, last] = match && match[0] >= start && match[1] <= end ? match : [end, end];
    const marked = last > first && h("mark", {}, text.slice(first, last));
    refill(output, text.slice(start, first), marked, text.slice(last, end), !text && "Nothing has been printed.");
    paging.hidden = text.length <= MOST_CHARACTERS;
    refill(place, `Characters ${spelt(start + 1)} to ${spelt(end)} of ${spelt(text.length)}`);
  }

  function turnTo(from, { atItsEnd = false } = {}) {
    show(from);
    output.scrollTop = atItsEnd ? output.scrollHeight : 0;
  }

  /** Goes to the next match after the present one, or with a `step` of -1 to the one before. */
  function find(step) {
    const pattern = new RegExp(words.value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "gi");
    const places = words.value ? Array.from(text.matchAll(pattern), ({ index }) => index) : [];
    const at = match ? (places.indexOf(match[0]) + step + places.length) % places.length : 0;
    match = places.length ? [places[at], places[at] + words.value.length] : null;
    fill(outcome, words.value && (match ? `Match ${spelt(at + 1)} of ${spelt(places.length)}` : "No match"));
    show(match ? match[0] - MOST_CHARACTERS / 2 : start);
    const mark = output.querySelector("mark");
    if (!mark) return;
    output.scrollTo(mark.offsetLeft - output.clientWidth / 2, mark.offsetTop - output.clientHeight / 2);
    output.scrollIntoView({ block: "nearest" });
  }

  /** With `isNew` it is another text, and otherwise the same one, which may have grown. */
  function set(latest, { isNew, isGrowing }) {
    const wasAtEnd =
      start + MOST_CHARACTERS >= text.length && output.scrollTop + output.clientHeight >= output.scrollHeight - 4;
    text = latest;
    if (isNew) [match, outcome.textContent] = [null, ""];
    const wantsEnd = isNew ? isGrowing || text.length > MOST_CHARACTERS : wasAtEnd && !match;
    if (wantsEnd) turnTo(Infinity, { atItsEnd: true });
    else if (isNew) turnTo(0);
    else show(start);
  }

  const words = h("input", { type: "search", oninput: () => (match = null) });
  const search = h(
    "form",
    { role: "search", "aria-label": "Console", onsubmit: (event) => (event.preventDefault(), find(1)) },
    h(
      "div",
      { class: "row" },
      field("Find", words),
      h("button", {}, "Next"),
      button("Previous", () => find(-1)),
      outcome,
    ),
  );
  const paging = h(
    "div",
    { class: "row", hidden: true },
    button("Start", () => turnTo(0)),
    button("Part before", () => turnTo(start - MOST_CHARACTERS, { atItsEnd: true })),
    button("Part after", () => turnTo(start + MOST_CHARACTERS)),
    button("End", () => ((match = null), turnTo(Infinity, { atItsEnd: true }), onEnd())),
    place,
  );
  return { elements: [search, output, paging], set };
}
