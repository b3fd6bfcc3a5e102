// Signs in, and shows the page that the address names.

import { path } from "./address.js";
import { access, get, reporting } from "./api.js";
import { benchesPage } from "./benches/page.js";
import { comparePage } from "./compare/page.js";
import { alertLine, fill, h, refill } from "./dom.js";
import { historyPage } from "./history/page.js";
import { Live } from "./live.js";
import { forgetDraft } from "./queue/draft.js";
import { queuePage } from "./queue/page.js";
import { runPage } from "./run/page.js";
import { isAccepted, signInPage } from "./sign-in.js";
import { sleep } from "./timing.js";
import { forgetToken, keepToken, onTokenChange, takeTokenFromLink, token } from "./token.js";

const PAGES = new Map([
  ["/", ["Benches", benchesPage]],
  ["/queue", ["Queue", queuePage]],
  ["/compare", ["Compare", comparePage]],
  ["/history", ["History", historyPage]],
]);
const NOT_FOUND = ["Not found", () => h("h1", {}, "There is no such page")];

const [main, nav, stale, readOnly, signOut] = ["main", "nav", "#stale", "#read-only", "#sign-out"].map((selector) =>
  document.querySelector(selector),
);
const linkRefused = document.querySelector("#link-refused");
let visit = new AbortController();
let page = new AbortController();
let session = null;
let shown = null;

async function start({ refused = false } = {}) {
  visit.abort();
  page.abort();
  const { signal } = (visit = new AbortController());
  session = null;
  nav.hidden = readOnly.hidden = true;
  signOut.hidden = !token();
  showStaleness(null);
  linkRefused.hidden = true;
  if (!token()) {
    forgetDraft();
    document.title = "Sign in · labd";
    fill(main, signInPage(refused, signIn)).querySelector("input").focus();
    return;
  }
  const problem = alertLine();
  fill(main, problem);
  let allowed;
  while (!(await reporting(problem, async () => (allowed = await get("session", { signal }))))) {
    await sleep(1000, signal);
    if (signal.aborted) return;
  }
  const live = new Live(signal);
  for (const kind of ["change", "tick"]) live.addEventListener(kind, () => showStaleness(live), { signal });
  session = { live, mayWrite: allowed.may_write };
  nav.hidden = false;
  readOnly.hidden = session.mayWrite;
  route();
}

function signIn(text) {
  keepToken(text);
  start();
}

/** A link takes the place of a token that is kept only if the daemon accepts it. */
async function followLink(offered) {
  if (!token() || (await isAccepted(offered))) return signIn(offered);
  await start();
  linkRefused.hidden = !session;
}

function onAddress() {
  const offered = takeTokenFromLink();
  linkRefused.hidden = true;
  if (offered !== null) followLink(offered);
  else if (session && path() !== shown) route();
}

function route() {
  page.abort();
  page = new AbortController();
  const context = { ...session, signal: page.signal };
  shown = path();
  const [, runId] = /^\/runs\/(\d+)$/.exec(shown) ?? [];
  const [title, build] = runId ? [`Run ${runId}`, () => runPage(runId, context)] : (PAGES.get(shown) ?? NOT_FOUND);
  const content = build(context);
  document.title = `${title} · labd`;
  for (const link of nav.children) link.ariaCurrent = link.hash === `#${shown}` ? "page" : null;
  fill(main, content).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showStaleness(live) {
  const isStale = Boolean(live?.stale);
  const since = isStale && live.heardAt ? ` since ${new Date(live.heardAt).toLocaleString()}` : "";
  document.body.classList.toggle("stale", isStale);
  refill(stale, isStale && `This data is stale: nothing from the daemon${since}. Reconnecting…`);
}

function leave(options) {
  forgetToken();
  start(options);
}

access.addEventListener("refused", () => leave({ refused: true }));
signOut.addEventListener("click", () => leave());
onTokenChange(() => start());
addEventListener("hashchange", onAddress);
const linked = takeTokenFromLink();
if (linked === null) start();
else followLink(linked);
