import { WITHOUT_BURSTS, post, reporting } from "./api.js";
import { button } from "./dom.js";

export const isActive = ({ status }) => status === "queued" || status === "running";

/** `problem` is the line that says why it failed. */
export function cancelButton({ id, name, status }, problem) {
  const cancel = () => {
    if (status === "running" && !confirm(`Stop run ${id} (${name})? Its finished trials are kept.`)) return;
    reporting(problem, () => post(`runs/${id}/cancel`, { query: WITHOUT_BURSTS }));
  };
  return button("Cancel", cancel, { "aria-label": `Cancel run ${id}`, "data-key": `cancel ${id}` });
}
