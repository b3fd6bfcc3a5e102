import { badge, card, h, refill, table } from "../dom.js";

const MOST_ROWS = 200;
const COLUMNS = [{ title: "Time" }, { title: "Trial" }, { title: "Event" }, { title: "What happened" }];
const STATES = { recovery: "ok", resume: "queued", wait: "queued", turn: "ok" };

export function timelineSection() {
  const body = h("div");
  const element = card("Faults and recoveries", body);

  function update({ events }) {
    const rows = events
      .slice(-MOST_ROWS)
      .map(({ at, trial, kind, message }) => [
        new Date(at).toLocaleString([], { dateStyle: "short", timeStyle: "medium" }),
        trial ?? "",
        badge(STATES[kind] ?? "failed", kind),
        h("span", { class: "cause" }, message),
      ]);
    element.hidden = !events.length;
    const more = events.length > MOST_ROWS && h("p", { class: "muted" }, `The last ${MOST_ROWS} of ${events.length}.`);
    refill(body, table("Timeline", COLUMNS, rows), more);
  }

  return { element, update };
}
