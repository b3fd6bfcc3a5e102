// The files that go with an experiment. A browser tells only a file's name, so it gets the one path of the experiment
// that ends in that name. From then on only the user changes its path: it must never stand in for another file.
//
// An upload is `{name, size, lastModified, path, file, copy}`. A reload loses `file`, and keeps a small one's `copy`.

import { ApiError } from "../api.js";
import { button, fill, h, refill } from "../dom.js";
import { draft, saveDraft } from "./draft.js";
import { MOST_BYTES, base64, identity } from "./files.js";

const MOST_COPIED_BYTES = 2 ** 20;
const MOST_CHOICES = 12;

const hasContent = ({ file, copy }) => Boolean(file) || copy !== undefined;
const placed = () => draft.uploads.filter((upload) => upload.path && hasContent(upload));
const keepOnly = (test) => (draft.uploads = draft.uploads.filter(test));

export function uploads(onchange) {
  const element = h("ul", { class: "uploads", "aria-label": "Uploads" });
  let rows = new Map();
  /** The paths that the experiment names. Null until the daemon has said. */
  let wanted = null;

  const pathsFor = (name) => wanted?.filter((path) => path.split("/").at(-1) === name) ?? [];

  function place(upload, path) {
    keepOnly((other) => other === upload || other.path !== path);
    upload.path = path;
  }

  function takeWanted(paths) {
    wanted = paths;
    const unplaced = draft.uploads.filter(({ path }) => path === undefined);
    for (const upload of unplaced) {
      const namesakes = (among) => among.filter((other) => other !== upload && other.name === upload.name);
      // A newer version of a file takes over the path that the user typed for the older.
      const typed = namesakes(draft.uploads).flatMap(({ path }) => (wanted.includes(path) ? path : []));
      const choices = new Set([...pathsFor(upload.name), ...typed]);
      if (choices.size === 1 && !namesakes(unplaced).length) place(upload, [...choices][0]);
    }
    saveDraft();
    show();
  }

  function remark(upload) {
    if (!hasContent(upload)) return "It was too large to keep over the reload. Add it again.";
    if (!wanted || wanted.includes(upload.path)) return !upload.file && "As it was when it was added.";
    const choices = pathsFor(upload.name).slice(0, MOST_CHOICES);
    if (!choices.length) return "The experiment does not use it.";
    const choose = (path) => () => (place(upload, path), show(), onchange());
    return ["Send it as: ", choices.map((path) => button(path, choose(path), { class: "link" }))];
  }

  function row(upload) {
    const { name, size } = upload;
    const input = h("input", {
      placeholder: name,
      "aria-label": `Path of ${name}`,
      oninput: () => ((upload.path = input.value), onchange()),
    });
    const note = h("span", { class: "warning" });
    const remove = () => (keepOnly((other) => other !== upload), show(), onchange());
    const item = h(
      "li",
      { class: "row" },
      input,
      h("span", { class: "muted" }, `${Math.ceil(size / 1024).toLocaleString()} KiB`),
      button("Remove", remove, { class: "quiet", "aria-label": `Remove ${name}` }),
      note,
    );
    function update() {
      if (input.value !== (upload.path ?? "")) input.value = upload.path ?? "";
      refill(note, remark(upload));
    }
    return { item, update };
  }

  /** Rows are kept, so that a path that is being typed keeps its caret. */
  function show() {
    rows = new Map(draft.uploads.map((upload) => [upload, rows.get(upload) ?? row(upload)]));
    const items = [...rows.values()].map(({ item, update }) => (update(), item));
    if (items.length !== element.children.length || items.some((item) => !item.parentNode)) fill(element, items);
  }

  function add(files) {
    keepOnly(({ name, path }) => path || !files.some((file) => file.name === name));
    for (const file of files) {
      const upload = { ...identity(file), file };
      draft.uploads.push(upload);
      // A file that cannot be read is reported when it is submitted.
      if (file.size <= MOST_COPIED_BYTES) base64(file).then((copy) => ((upload.copy = copy), saveDraft()), () => {});
    }
    show();
    onchange();
  }

  /** For when another experiment takes the place of the one that they came with. */
  function stopPlacing() {
    for (const upload of draft.uploads) upload.path ??= "";
  }

  show();
  return { element, add, show, takeWanted, stopPlacing, isWanted: (name) => pathsFor(name).length > 0 };
}

/** What would be sent, without the contents. */
export const uploadIdentities = () => placed().map((upload) => ({ ...identity(upload), path: upload.path }));

/** By path, in base64. A check needs only the paths. */
export async function encodedUploads({ empty }) {
  const sent = placed();
  const paths = sent.map(({ path }) => path);
  const twice = paths.find((path, at) => paths.indexOf(path) !== at);
  if (twice) throw new ApiError(0, `Two uploads have the path "${twice}". Change or remove one.`);
  if (sent.reduce((sum, { size }) => sum + size, 0) > MOST_BYTES) {
    throw new ApiError(0, "The uploads are past the limit of 64 MiB. Copy the largest to the device beforehand.");
  }
  const contents = await Promise.all(sent.map(({ file, copy }) => (empty ? "" : file ? base64(file) : copy)));
  return Object.fromEntries(paths.map((path, at) => [path, contents[at]]));
}
