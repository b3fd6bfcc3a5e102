import { field, h } from "../dom.js";
import { benchCard } from "./card.js";

const WINDOWS_MIN = [1, 5, 15];

export function benchesPage({ live, mayWrite, signal }) {
  const cards = new Map();
  const list = h("div", { class: "stack" });
  const none = h("p", { class: "muted", hidden: true }, "No bench is served. Describe one in lab.yaml.");
  const span = h(
    "select",
    { onchange: () => live.setWindow(Number(span.value)) },
    WINDOWS_MIN.map((min) => h("option", { value: min * 60, selected: min * 60 === live.windowS }, `${min} min`)),
  );
  let frame = null;

  function draw() {
    frame = null;
    for (const [name, card] of cards) {
      if (live.benches.has(name)) continue;
      card.remove();
      cards.delete(name);
    }
    for (const [name, bench] of live.benches) {
      if (!cards.has(name)) list.append(cards.set(name, benchCard(name, mayWrite)).get(name).element);
      cards.get(name).update(bench);
    }
    none.hidden = cards.size > 0 || !live.heardAt;
  }

  const drawSoon = () => (frame ??= requestAnimationFrame(draw));
  live.addEventListener("change", drawSoon, { signal });
  signal.addEventListener("abort", () => {
    cancelAnimationFrame(frame);
    for (const card of cards.values()) card.remove();
  });
  drawSoon();
  return [h("div", { class: "row spread" }, h("h1", {}, "Benches"), field("Show the last", span)), list, none];
}
