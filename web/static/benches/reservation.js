// Who holds a bench for hand work, and the controls that reserve and release it.

import { post, reporting } from "../api.js";
import { alertLine, button, field, h, refill } from "../dom.js";
import { moment } from "../format.js";

const UNWATCHED = "Its limits are not watched, and a supply that needs its port open, such as a PPK2, is off.";

export const heldBy = ({ holder, until }) => `reserved by ${holder} until ${moment(until * 1000)}`;

export function reservation(name, mayWrite) {
  const [said, problem] = [h("p", { class: "warning", role: "status" }), alertLine()];
  const ask = (action, body) => reporting(problem, () => post(`benches/${encodeURIComponent(name)}/${action}`, { body }));
  const by = h("input", { required: true, maxlength: 100, size: 12 });
  const time = h("input", { required: true, value: "1h", size: 6 });

  async function onsubmit(event) {
    event.preventDefault();
    if (await ask("reserve", { for: time.value, by: by.value })) opener.open = false;
  }

  const fields = [field("Your name", by), field("For", time), h("button", {}, "Reserve")];
  const opener = h("details", {}, h("summary", {}, "Reserve for hand work"), h("form", { class: "row", onsubmit }, fields));
  const release = button("Release", () => ask("release"));

  function update({ reserved, state }) {
    const ports = { running: "The run that is going ends first.", reserved: `Its ports are free. ${UNWATCHED}` }[state];
    refill(said, reserved && `This bench is ${heldBy(reserved)}. ${ports ?? ""}`);
    said.hidden = release.hidden = !reserved;
    opener.hidden = Boolean(reserved);
  }

  return { element: h("div", {}, said, mayWrite && [opener, release, problem]), update };
}
