import { heldBy } from "./reservation.js";

/** Why a bench cannot measure now, from its status. Null if it can. */
export function benchTrouble({ state, host, error, cannot_serve, reserved } = {}) {
  if (cannot_serve) return `Its daemon on ${host} cannot serve it: ${cannot_serve}`;
  if (state === "offline") return `No daemon on ${host} is serving it.`;
  if (reserved) return `It is ${heldBy(reserved)}.`;
  return state === "failed" ? error : null;
}
