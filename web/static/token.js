// The token, kept in this browser. Daemons behind one proxy have a path, and so a token, each.

const KEY = `labd token ${location.pathname}`;

export const token = () => localStorage.getItem(KEY);
export const keepToken = (text) => localStorage.setItem(KEY, text);
export const forgetToken = () => localStorage.removeItem(KEY);

/** Of a sign-in link. Any other text is taken for a token. */
export function tokenIn(text) {
  const [link] = /#token=.*/.exec(text) ?? [];
  return link ? new URLSearchParams(link.slice(1).replaceAll("+", "%2B")).get("token") : text;
}

/** Takes it out of the address bar and the history. Null unless the page was opened by a sign-in link. */
export function takeTokenFromLink() {
  if (!location.hash.startsWith("#token=")) return null;
  const given = tokenIn(location.hash);
  history.replaceState(null, "", `${location.pathname}${location.search}#/`);
  return given;
}

/** Signing in or out in one tab does so in all. */
export const onTokenChange = (listener) => addEventListener("storage", (event) => event.key === KEY && listener());
