// Cancelling and resuming a run, and its status as every page shows it. What was asked here shows before the daemon
// has answered.

import { WITHOUT_BURSTS, post, reporting } from "./api.js";
import { badge, button } from "./dom.js";

// Long enough after the reply for every view to have read the run again.
const BELIEVED_MS = 5000;
const DOUBLE_CLICK_MS = 700;
const DOUBLE_CLICK_PX = 12;

/** By run, `{status, applies}`: what to show for it, for as long as `applies(run)`. */
const asked = new Map();
const news = new EventTarget();
let lastClick = null;

export const isActive = ({ status }) => status === "queued" || status === "running";

/** Of a run's document, heading or progress. */
export function shownStatus(run) {
  if (asked.get(run.id)?.applies(run)) return asked.get(run.id).status;
  return run.stopping ? "stopping" : run.status;
}

export const statusBadge = (run) => badge(shownStatus(run));

/** Calls `redraw` when `shownStatus` may have changed, and `reload` when the daemon has answered. */
export function onAsked(signal, { redraw, reload }) {
  if (redraw) news.addEventListener("redraw", () => redraw(), { signal });
  if (reload) news.addEventListener("reload", () => reload(), { signal });
}

/** `problem` is the line that says why it failed. */
export function cancelButton(run, problem) {
  const { id, name, status } = run;
  const cancel = () => {
    if (status === "running" && !confirm(`Stop run ${id} (${name})? Its finished trials are kept.`)) return;
    ask(id, "cancel", { status: "stopping", applies: isActive }, problem);
  };
  return runButton("Cancel", run, cancel, isActive({ status: shownStatus(run) }));
}

export function resumeButton(run, problem) {
  const applies = (now) => !isActive(now) && now.ended_at === run.ended_at;
  const resume = () => ask(run.id, "resume", { status: "queued", applies }, problem);
  return runButton("Resume", run, resume, shownStatus(run) === run.status);
}

function runButton(label, { id }, act, isOffered) {
  const onclick = (event) => {
    if (!isOffered || isSecondClick(event)) return;
    act();
    lastClick = { at: performance.now(), x: event.clientX, y: event.clientY };
  };
  // A button that is `disabled` would lose the focus.
  return button(label, onclick, {
    "aria-label": `${label} run ${id}`,
    "aria-disabled": !isOffered && "true",
    "data-key": `action ${id}`,
  });
}

/** By then, another button may be under the pointer. */
const isSecondClick = ({ clientX, clientY }) =>
  lastClick &&
  performance.now() - lastClick.at < DOUBLE_CLICK_MS &&
  Math.hypot(clientX - lastClick.x, clientY - lastClick.y) < DOUBLE_CLICK_PX;

async function ask(id, action, expected, problem) {
  const tell = (kind) => news.dispatchEvent(new Event(kind));
  asked.set(id, expected);
  tell("redraw");
  const isTaken = await reporting(problem, () => post(`runs/${id}/${action}`, { query: WITHOUT_BURSTS }));
  tell("reload");
  const forget = () => {
    if (asked.get(id) === expected) asked.delete(id);
    tell("redraw");
  };
  setTimeout(forget, isTaken ? BELIEVED_MS : 0);
}
