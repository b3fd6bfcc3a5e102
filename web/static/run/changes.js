// What can be added to a run: a note, a tag, a discard and its undoing, a further sitting, and a new run of the same.

import { WITHOUT_BURSTS, post } from "../api.js";
import { isActive } from "../cancel.js";
import { alertLine, card, field, fill, h, refill } from "../dom.js";
import { actionButton, guarded, hasExperiment } from "../actions.js";

const MOST_DISCARDS_LISTED = 100;
const RECOUNTS = { recounts: true };

const input = (name, attributes) => h("input", { name, required: true, autocomplete: "off", ...attributes });

export function changesSection({ id, mayWrite, change }) {
  const ask = (route, body) => post(`runs/${id}/${route}`, { body, query: WITHOUT_BURSTS });
  let run = null;

  /** `work` takes the form's values, and gives what to say once it is done. */
  function form(label, controls, work, effects) {
    const [submit, problem, said] = [h("button", {}, label), alertLine(), h("p", { class: "muted", role: "status" })];
    const send = async () => {
      fill(said, "Sending…");
      const outcome = await work(Object.fromEntries(new FormData(element))).finally(() => fill(said));
      element.reset();
      fill(said, outcome);
    };
    const act = guarded(submit, problem, () => change(send, effects));
    // Or the second half of a double click would be told that the emptied fields are required.
    submit.addEventListener("click", (event) => submit.ariaDisabled && event.preventDefault());
    const onsubmit = (event) => (event.preventDefault(), act());
    const fields = h("div", { class: "row" }, controls, submit);
    const element = h("form", { "aria-label": label, onsubmit }, fields, problem, said);
    return { element, fields, said };
  }

  const note = form("Add note", field("Note", input("text", { class: "long" })), async ({ text }) => {
    await ask("notes", { text });
    return "The note is now under the tables.";
  });

  const tag = form("Set tag", [field("Tag", input("key")), field("Value", input("value"))], async ({ key, value }) => {
    await ask("tags", { tags: { [key.trim()]: value } });
    return `The run is tagged ${key.trim()}=${value}.`;
  });

  const discardFields = [
    field("Trial to discard", input("trial", { type: "number", min: 1 })),
    field("Reason", input("reason", { class: "long" })),
  ];
  const discardTrial = async ({ trial, reason }) => {
    await ask("discard", { trial: Number(trial), reason });
    return `Trial ${trial} no longer counts.`;
  };
  const discard = form("Discard", discardFields, discardTrial, RECOUNTS);

  const [discarded, undoProblem] = [h("ul", { class: "stack discarded" }), alertLine()];

  function undoLine({ trial, discarded: reason }) {
    async function undo() {
      await ask("discard", { trial, undo: true });
      fill(discard.said, `Trial ${trial} counts again.`);
      // Its line stays, so that no other moves under the pointer.
      undone.add(trial);
    }

    const naming = { "aria-label": `Undo the discard of trial ${trial}` };
    const control = !isActive(run) && actionButton("Undo", undoProblem, () => change(undo, RECOUNTS), naming);
    return h(
      "li",
      { class: "row" },
      reason ? [`Trial ${trial} is discarded: ${reason}`, control] : `Trial ${trial} is no longer discarded.`,
    );
  }

  const undone = new Set();
  const parameter = h("select", { name: "parameter" });
  const valueFields = h(
    "span",
    { class: "row" },
    field("Parameter", parameter),
    field("New values", input("values", { required: false, placeholder: "A,B" })),
  );
  const repeatField = field("More repetitions", input("repeat", { required: false, type: "number", min: 0 }));
  const extend = form("Extend", [valueFields, repeatField], async ({ parameter, values, repeat }) => {
    const set = values.trim() ? { [parameter]: values.split(",").map((value) => value.trim()) } : {};
    // With its number, asking again after a lost reply adds no second sitting.
    const sitting = run.sittings.length + 1;
    await ask("extend", { set, repeat: Number(repeat), sitting });
    return `Sitting ${sitting} was queued.`;
  });

  const again = h("span", { class: "muted" }, "Measure the stored experiment again, as a new run.");
  const rerun = form("Rerun", again, async () => {
    const made = await ask("rerun", {});
    return ["It was queued as ", h("a", { href: `#/runs/${made.id}` }, `run ${made.id}`), "."];
  });

  function update(latest) {
    run = latest;
    discard.fields.hidden = isActive(run);
    extend.fields.hidden = run.status !== "done" || !hasExperiment(run);
    rerun.fields.hidden = isActive(run) || !hasExperiment(run);
    const names = Object.keys(run.trials[0]?.params ?? {});
    valueFields.hidden = !names.length;
    refill(
      parameter,
      names.map((name) => h("option", { value: name }, name)),
    );
    const listed = run.trials.filter((each) => each.discarded || undone.has(each.trial));
    fill(discarded, listed.slice(0, MOST_DISCARDS_LISTED).map(undoLine));
  }

  const [notes, tags, discards, extensions, reruns] = [note, tag, discard, extend, rerun].map(({ element }) => element);
  const element = card("Add to this run", notes, tags, discards, discarded, undoProblem, extensions, reruns);
  element.classList.add("changes");
  return { element: mayWrite && element, update };
}
