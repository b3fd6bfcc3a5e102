// A run's page is a list of sections. Each is made from the page's context, and gives `{element, update, tick}`:
// `update(run, overview)` is called whenever a trial or the run changes state, and `tick(progress)`, if there is one,
// every second while it is queued or running. Slow work that can wait for the other sections goes in `afterwards(run)`.
// All may be async. A section changes the run through the context's `change`. If that alters which trials count,
// `recounting(shown)` is called as it is sent, with a promise that the page shows it.

import { get, reporting } from "../api.js";
import { isActive, onAsked } from "../cancel.js";
import { alertLine, h } from "../dom.js";
import { poll } from "../timing.js";
import { changesSection } from "./changes.js";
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
  changesSection,
  figuresSection,
  consoleSection,
];

export function runPage(id, context) {
  const { signal } = context;
  const sections = SECTIONS.map((section) => section({ ...context, id, change }));
  const body = h(
    "div",
    { class: "stack", hidden: true },
    sections.map((section) => section.element),
  );
  const problem = alertLine();
  let [shown, turn] = [null, Promise.resolve()];

  async function refresh(isForced) {
    const progress = await get(`runs/${id}/progress`, { signal });
    const state = `${progress.status} ${progress.stopping} ${progress.trial} ${progress.waiting_for}`;
    if (isForced || state !== shown) {
      const { run, ...overview } = await get(`runs/${id}/overview`, { signal });
      body.hidden = false;
      await Promise.all(sections.map((section) => section.update(run, overview)));
      for (const section of sections) section.afterwards?.(run);
      // A trial's results may be stored after the next trial has begun.
      const lagging =
        isActive(run) && run.trials.some(({ trial, status }) => status === "running" && trial !== progress.trial);
      shown = lagging ? null : state;
    }
    if (isActive(progress)) await Promise.all(sections.map((section) => section.tick?.(progress)));
  }

  /** One at a time, so that an older reply cannot take the place of a newer. */
  function inTurn({ isForced = false } = {}) {
    const refreshOrStartOver = async () => (await reporting(problem, () => refresh(isForced))) || (shown = null);
    return (turn = turn.then(refreshOrStartOver).catch(reportError));
  }

  function change(send, { recounts = false } = {}) {
    const shown = send().then(() => inTurn({ isForced: true }));
    if (recounts) for (const section of sections) section.recounting?.(shown);
    return shown;
  }

  // A resumed run may fail again between two polls, and then its progress looks the same.
  onAsked(signal, { reload: () => inTurn({ isForced: true }) });
  poll(inTurn, 1000, signal);
  return [problem, body];
}
