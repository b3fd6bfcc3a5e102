// The address holds the page and its view, as in #/runs/12?from=3&to=9, so that Back, reload and sharing work.

const parts = () => /^#?([^?]*)\??(.*)$/s.exec(location.hash).slice(1);

export const path = () => parts()[0] || "/";

/** The view's keys, with text for values. */
export const view = () => Object.fromEntries(new URLSearchParams(parts()[1]));

/** For a link. Null and empty values are left out. */
export function addressOf(page, keys = {}) {
  const query = new URLSearchParams(Object.entries(keys).filter(([, value]) => value != null && value !== ""));
  return `#${page}${query.size ? `?${query}` : ""}`;
}

/** Notes what the page now shows. With `asStep`, Back returns to what it showed before. No listener is called. */
export function setView(changes, { asStep = false } = {}) {
  const next = addressOf(path(), { ...view(), ...changes });
  if (next !== location.hash) history[asStep ? "pushState" : "replaceState"](asStep ? null : history.state, "", next);
}

/** Calls `listener` with the view when Back, Forward or a link changes it, and the page stays the same. */
export function onViewChange(listener, signal) {
  const page = path();
  addEventListener("hashchange", () => path() === page && listener(view()), { signal });
}
