/** Why a bench cannot measure now, from its status. Null if it can. */
export function benchTrouble({ state, host, error, cannot_serve } = {}) {
  if (cannot_serve) return `Its daemon on ${host} cannot serve it: ${cannot_serve}`;
  if (state === "offline") return `No daemon on ${host} is serving it.`;
  return state === "failed" ? error : null;
}
