// Checks an experiment as it is typed, and submits it.

import { ApiError, post } from "../api.js";
import { benchTrouble } from "../benches/trouble.js";
import { card, field, fill, h, refill } from "../dom.js";
import { count } from "../format.js";
import { latest, sleep } from "../timing.js";
import { benchChoice, chosenBenches } from "./bench-choice.js";
import { draft, retryHeader, saveDraft, wasSent } from "./draft.js";
import { editor } from "./editor.js";
import { dropping, filePicker } from "./files.js";
import { intake } from "./intake.js";
import { encodedUploads, uploadIdentities, uploads } from "./uploads.js";

const TYPING_MS = 500;
const RETRY_MS = 2000;
// Longer than any double click.
const REST_MS = 1200;

const fields = () => ({
  experiment: draft.text,
  file_name: draft.fileName,
  ...chosenBenches(),
  priority: Number(draft.priority),
});
const content = () => [fields(), uploadIdentities()];

export function submitForm({ live, signal }) {
  let submitting = false;
  let plannedBenches = [];
  const outcome = h("p", { class: "muted", role: "status" });
  const hint = h("p", { class: "warning", role: "status" });
  const files = uploads(changed);
  const text = editor(draft.text, { oninput: changed, onreplace: startAfresh });
  const given = intake(text, files);
  const bench = benchChoice(live, changed);
  const priority = h("input", { type: "number", value: draft.priority, min: -1e9, max: 1e9, oninput: changed });
  const submit = h("button", { class: "primary" });

  async function placeUploads(options) {
    if (draft.uploads.length) files.takeWanted((await post("check/uploads", { body: fields(), ...options })).paths);
  }

  async function check(turn) {
    if (!draft.text.trim()) return "";
    await placeUploads({ signal: turn });
    const body = { ...fields(), files: await encodedUploads({ empty: true }) };
    const plan = await post("check", { body, signal: turn });
    plannedBenches = plan.benches;
    if (draft.queuedAs) return queued();
    if (wasSent("run", content())) return "This was sent, and no reply came. Submitting it again makes no second run.";
    return `Valid: ${count(plan.trial_count, "trial")} on ${plan.benches.join(", and on ")}. Its name is "${plan.name}".`;
  }

  async function send() {
    await placeUploads();
    const [sent, headers] = [JSON.stringify(content()), retryHeader("run", content())];
    try {
      const body = { ...fields(), files: await encodedUploads({ empty: false }) };
      const ids = [await post("runs", { body, headers })].flat().map((run) => run.id);
      delete draft.sent.run;
      if (sent === JSON.stringify(content())) draft.queuedAs = ids;
      return queued(ids);
    } catch (error) {
      if (!error.mayPass) delete draft.sent.run;
      throw error;
    } finally {
      if (draft.text) saveDraft();
    }
  }

  function queued(ids = [draft.queuedAs].flat()) {
    const links = ids.map((id, at) => [at > 0 && " and ", h("a", { href: `#/runs/${id}` }, `run ${id}`)]);
    const compare = h("a", { href: `#/compare?runs=${ids.join(",")}&by=bench` }, "Compare them");
    return ["Queued as ", links, ".", ids.length > 1 && [" ", compare, " once they have ended."]];
  }

  /** Shows what `work` gives, or its problems. Gives whether those may pass by themselves. */
  async function showing(work) {
    try {
      refill(outcome, await work());
      text.showProblems([]);
    } catch (error) {
      if (error.name === "AbortError") return false;
      if (!(error instanceof ApiError)) throw error;
      fill(outcome);
      text.showProblems(error.problems);
      return error.mayPass;
    } finally {
      showState();
    }
  }

  /** A later check ends the one before, as does a submission, whose answer it would replace. */
  const checkSoon = latest(
    async (turn) => {
      while (!turn.aborted && !submitting && (await showing(() => check(turn)))) await sleep(RETRY_MS, turn);
    },
    TYPING_MS,
    signal,
  );

  function changed() {
    Object.assign(draft, { text: text.text(), priority: priority.value, queuedAs: null });
    saveDraft();
    plannedBenches = [];
    fill(outcome);
    showState();
    checkSoon();
  }

  function startAfresh() {
    if (draft.text.trim()) files.stopPlacing();
    draft.fileName = undefined;
  }

  async function onsubmit(event) {
    event.preventDefault();
    if (submitting) return;
    submitting = true;
    checkSoon();
    fill(outcome, "Submitting…");
    showState();
    const before = JSON.stringify(fields());
    const mayPass = await showing(send);
    await sleep(REST_MS, signal);
    submitting = false;
    showState();
    if (mayPass || before !== JSON.stringify(fields())) checkSoon();
  }

  function showState() {
    submit.ariaDisabled = String(submitting);
    refill(submit, draft.queuedAs ? "Submit again" : "Submit");
    const troubles = plannedBenches.map((name) => {
      const trouble = benchTrouble(live.benches.get(name)?.status);
      return trouble && `A run may wait or fail, because ${name} is not ready. ${trouble}`;
    });
    refill(hint, troubles.filter(Boolean).join(" "));
  }

  // Enter in a field would submit the form.
  const onkeydown = (event) => void (event.key === "Enter" && event.target.matches("input") && event.preventDefault());

  live.addEventListener("change", () => (bench.list(), showState()), { signal });
  fill(outcome, draft.queuedAs ? queued() : "");
  showState();
  checkSoon();
  const controls = h(
    "div",
    { class: "row" },
    filePicker("Add files…", given.take, { multiple: true }),
    bench.field,
    field("Priority", priority),
    h("div", { class: "row end" }, outcome, submit),
  );
  const parts = [text.element, given.element, files.element, controls, bench.boxes, hint];
  return card("New run", h("form", { onsubmit, onkeydown, ...dropping(given.take) }, parts));
}
