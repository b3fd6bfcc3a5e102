// Sorts the files that are given to the form into the experiment and its uploads.

import { button, fill, h } from "../dom.js";
import { draft } from "./draft.js";

const MOST_EXPERIMENT_BYTES = 2 ** 20;
// At the top level of YAML, or anywhere in JSON.
const EXPERIMENT_KEY = /^["']?(run|bench|matrix|upload)["']?\s*:|^\s*\{[^]*\b(run|bench)["']?\s*:/m;

export function intake(text, uploads) {
  const element = h("p", { class: "muted", role: "status" });

  /** The first YAML file that reads like an experiment, and that no experiment names. */
  async function experimentAmong(files) {
    const yaml = files.filter(({ name, size }) => /\.ya?ml$/i.test(name) && size <= MOST_EXPERIMENT_BYTES);
    const read = await Promise.all(yaml.map(async (file) => ({ file, content: await file.text().catch(() => "") })));
    const likely = read.filter(({ content }) => EXPERIMENT_KEY.test(content));
    const isNamed = ({ file }) =>
      likely.some((other) => other.file !== file && names(other.content, file.name)) ||
      (file.name !== draft.fileName && (uploads.isWanted(file.name) || names(draft.text, file.name)));
    return likely.find((each) => !isNamed(each));
  }

  async function take(files) {
    const experiment = await experimentAmong(files);
    if (!experiment) return uploads.add(files);
    const before = { text: draft.text, fileName: draft.fileName, uploads: draft.uploads };
    const replaces = Boolean(before.text.trim());
    // Two experiments may each have a bench.sh of their own, so only files that waited for an experiment are kept.
    const kept = replaces ? [] : before.uploads.filter(({ path }) => path === undefined);
    show({ text: experiment.content, fileName: experiment.file.name, uploads: kept });
    uploads.add(files.filter((file) => file !== experiment.file));
    if (!replaces) return;
    fill(
      element,
      `${experiment.file.name} replaced the experiment${before.uploads.length ? " and its uploads" : ""}. `,
      button("Undo", () => show(before), { class: "link" }),
      button("Make it an upload instead", () => (show(before), uploads.add(files)), { class: "link" }),
    );
  }

  function show(state) {
    Object.assign(draft, state);
    fill(element);
    uploads.show();
    text.setText(state.text);
  }

  return { element, take };
}

/** Whether a path in the experiment ends in `name`. Comments do not count. */
const names = (experiment, name) =>
  experiment
    .replace(/(^|\s)#.*/g, "")
    .split(/[\s/,[\]{}"']+/)
    .includes(name);
