// What this tab has entered and sent. It survives a reload, and goes when the tab is closed or signs out.

const KEY = `labd draft ${location.pathname}`;

/** `uploads` are described in uploads.js. `sent` has the last request of each kind, as `{key, content}`. */
const blank = () => ({
  text: "",
  fileName: undefined,
  uploads: [],
  bench: "",
  benches: [],
  priority: "0",
  queuedAs: null,
  sent: {},
});

export const draft = { ...blank(), ...JSON.parse(sessionStorage.getItem(KEY)) };

export function saveDraft() {
  // The browser has room for a few megabytes, so the uploads' contents are the first to be left out.
  for (const omitted of [["file"], ["file", "copy"]]) {
    try {
      const kept = (key, value) => (omitted.includes(key) ? undefined : value);
      return sessionStorage.setItem(KEY, JSON.stringify(draft, kept));
    } catch {
      sessionStorage.removeItem(KEY);
    }
  }
}

export function forgetDraft() {
  Object.assign(draft, blank());
  sessionStorage.removeItem(KEY);
}

/** The header by which the daemon knows a request that is sent again. It is the same while `content` is. */
export function retryHeader(kind, content) {
  if (!wasSent(kind, content)) {
    // `crypto.randomUUID` is missing on plain HTTP.
    draft.sent[kind] = { key: crypto.getRandomValues(new Uint32Array(4)).join("-"), content: JSON.stringify(content) };
    saveDraft();
  }
  return { "Idempotency-Key": draft.sent[kind].key };
}

export const wasSent = (kind, content) => draft.sent[kind]?.content === JSON.stringify(content);
