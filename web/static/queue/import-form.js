// Imports a log that is dropped. If it is refused, the options that the advice names are offered.

import { ApiError, post, reporting } from "../api.js";
import { alertLine, card, fill, h } from "../dom.js";
import { retryHeader } from "./draft.js";
import { MOST_BYTES, base64, dropping, filePicker, identity } from "./files.js";
import { importOptions } from "./import-options.js";

export function importForm() {
  const options = importOptions();
  const [outcome, problem] = [h("p", { class: "muted", role: "status" }), alertLine()];
  const again = h("button", { class: "primary", hidden: true }, "Import");
  let log = null;
  let importing = false;

  function take(files) {
    if (importing) return fill(problem, `${log.name} is still being read. Give the next log after that.`);
    if (files.length > 1) {
      options.offerThoseIn("--console --windows");
      return fill(problem, "Give one log at a time. The file of its spans goes under --console or --windows.");
    }
    // What was right for one log, such as its voltage, would give another a wrong energy.
    if (log && log.name !== files[0].name) options.clear();
    [log] = files;
    importLog();
  }

  async function send() {
    const given = options.read();
    const files = Object.entries({ log, ...given.files });
    if (files.reduce((sum, [, { size }]) => sum + size, 0) > MOST_BYTES) {
      const mend = "Pack the log with gzip, or import it on the daemon's host.";
      throw new ApiError(0, `${log.name}: a daemon takes 64 MiB of files. ${mend}`);
    }
    const headers = retryHeader("import", [given.options, files.map(([role, file]) => [role, identity(file)])]);
    const body = { options: given.options };
    for (const [role, file] of files) body[role] = { name: file.name, content: await base64(file) };
    const { id, warnings } = await post("imports", { body, headers });
    const link = h("a", { href: `#/runs/${id}` }, `run ${id}`);
    fill(outcome, `Imported ${log.name} as `, link, ". ", h("span", { class: "warning" }, warnings.join(" ")));
  }

  async function importLog() {
    if (importing || !log) return;
    importing = true;
    again.ariaDisabled = "true";
    fill(problem);
    fill(outcome, `Importing ${log.name}…`);
    if (await reporting(problem, send)) {
      log = null;
      options.clear();
    } else {
      fill(outcome);
      options.offerThoseIn(problem.textContent);
    }
    importing = false;
    Object.assign(again, { ariaDisabled: null, hidden: !log });
  }

  const onsubmit = (event) => (event.preventDefault(), importLog());
  const invitation = h("span", { class: "muted" }, "Drop another program's power log here, to keep it as a run.");
  const controls = h("div", { class: "row" }, filePicker("Choose a log…", take), invitation, options.toggle);
  const form = h("form", { class: "import", onsubmit }, controls, problem, options.element, again, outcome);
  return h("div", dropping(take), card("Import a log", form));
}
