// A run's page is a list of sections. Each is made from the page's context, and gives `{element, update, tick}`:
// `update(run)` takes the run's document whenever a trial or the run changes state, and `tick(progress)`, if there is
// one, is called every second while it is queued or running. Both may be async.

import { WITHOUT_BURSTS, get, reporting } from "../api.js";
import { isActive, onAsked } from "../cancel.js";
import { alertLine, h } from "../dom.js";
import { poll } from "../timing.js";
import { consoleSection } from "./console.js";
import { failuresSection } from "./failures.js";
import { figuresSection } from "./figures.js";
import { headingSection } from "./heading.js";
import { resultsSection } from "./results.js";
import { timelineSection } from "./timeline.js";
import { traceSection } from "./trace.js";

const SECTIONS = [
  headingSection,
  resultsSection,
  failuresSection,
  timelineSection,
  traceSection,
  figuresSection,
  consoleSection,
];

export function runPage(id, context) {
  const { signal } = context;
  const sections = SECTIONS.map((section) => section({ ...context, id }));
  const body = h(
    "div",
    { class: "stack", hidden: true },
    sections.map((section) => section.element),
  );
  const problem = alertLine();
  let shown = null;

  async function refresh() {
    const progress = await get(`runs/${id}/progress`, { signal });
    const state = `${progress.status} ${progress.stopping} ${progress.trial} ${progress.waiting_for}`;
    if (state !== shown) {
      const run = await get(`runs/${id}`, { query: WITHOUT_BURSTS, signal });
      body.hidden = false;
      await Promise.all(sections.map((section) => section.update(run)));
      // A trial's results may be stored after the next trial has begun.
      const lagging =
        isActive(run) && run.trials.some(({ trial, status }) => status === "running" && trial !== progress.trial);
      shown = lagging ? null : state;
    }
    if (isActive(progress)) await Promise.all(sections.map((section) => section.tick?.(progress)));
  }

  async function refreshOrStartOver() {
    if (!(await reporting(problem, refresh))) shown = null;
  }

  // A resumed run may fail again between two polls, and then its progress looks the same.
  onAsked(signal, { reload: () => (shown = null) });
  poll(refreshOrStartOver, 1000, signal);
  return [problem, body];
}
