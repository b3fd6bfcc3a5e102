// Taking files from the user, and reading them for a request.

import { ApiError } from "../api.js";
import { button, h } from "../dom.js";

export const MOST_BYTES = 64 * 2 ** 20;

/** A button that calls `take` with the files that were picked. */
export function filePicker(label, take, { multiple = false } = {}) {
  const onchange = () => {
    const files = [...input.files];
    input.value = "";
    if (files.length) take(files);
  };
  const input = h("input", { type: "file", multiple, hidden: true, onchange });
  return [button(label, () => input.click()), input];
}

/** The listeners for an element that calls `take` with the files that are dropped on it. */
export const dropping = (take) => ({
  ondragover: (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  ondrop(event) {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    take([...event.dataTransfer.files]);
  },
});

/** What tells one file from another without reading it. */
export const identity = ({ name, size, lastModified }) => ({ name, size, lastModified });

export function base64(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(";base64,")[1] ?? "");
    reader.onerror = () => reject(new ApiError(0, `"${file.name}" is a folder, or has changed. Add the file again.`));
    reader.readAsDataURL(file);
  });
}
