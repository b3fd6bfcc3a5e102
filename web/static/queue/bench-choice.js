// The form's choice of a bench, of any bench with a label, or of several benches side by side.

import { field, h } from "../dom.js";
import { draft } from "./draft.js";

// No bench has a space in its name.
const SEVERAL = "several benches";

/** The keys of a submission for what the draft holds. */
export const chosenBenches = () =>
  draft.bench === SEVERAL ? { benches: draft.benches.length ? draft.benches : null } : { bench: draft.bench || null };

export function benchChoice(live, onchange) {
  const option = (value, text = value) => h("option", { value }, text);
  const several = option(SEVERAL, "Several, side by side…");
  const select = h("select", { onchange: changed }, option("", "As in the file"), several);
  const boxes = h("div", { class: "row", role: "group", "aria-label": "Side by side" });
  const listed = new Set(["", SEVERAL]);

  function changed() {
    draft.bench = select.value;
    boxes.hidden = draft.bench !== SEVERAL;
    onchange();
  }

  /** They stay in the order of ticking, since the first is the comparison's reference. */
  function ticked({ target }) {
    draft.benches = [...draft.benches.filter((name) => name !== target.value), ...(target.checked ? [target.value] : [])];
    onchange();
  }

  function list(more = []) {
    const pools = [...live.benches.values()].flatMap(({ status }) => status.labels.map((label) => `any:${label}`));
    for (const name of [...live.benches.keys(), ...pools, ...more]) {
      if (listed.has(name)) continue;
      listed.add(name);
      several.before(option(name, name.replace(/^any:/, "Any with the label ")));
      const box = h("input", { type: "checkbox", value: name, checked: draft.benches.includes(name), onchange: ticked });
      if (!name.startsWith("any:")) boxes.append(h("label", { class: "field" }, box, name));
    }
  }

  list([draft.bench, ...draft.benches]);
  select.value = draft.bench;
  boxes.hidden = draft.bench !== SEVERAL;
  return { field: field("Bench", select), boxes, list };
}
