// Requests to the daemon. Addresses are relative, so that a proxy may serve it under any path.

import { token } from "./token.js";

const UNREACHABLE = "The daemon cannot be reached.";

/** Fires "refused" when the daemon does not know the token. */
export const access = new EventTarget();

/** For a reply that is a run's document. A span for each of an hour's bursts would come to tens of megabytes. */
export const WITHOUT_BURSTS = { most_bursts: 0 };

export class ApiError extends Error {
  /** A status of 0 is no reply at all. */
  constructor(status, detail, problems = [{ line: null, message: detail }]) {
    super(detail);
    Object.assign(this, { status, problems });
  }

  /** The daemon, or its store, is away. What was sent may have arrived. */
  get mayPass() {
    return this.message === UNREACHABLE || this.status >= 500;
  }
}

export async function request(path, { query = {}, body, headers = {}, withToken, ...options } = {}) {
  const search = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null && value !== ""));
  const sent = withToken ?? token();
  // A header's value is bytes, and the daemon compares UTF-8.
  const bytes = String.fromCharCode(...new TextEncoder().encode(sent));
  const reply = await fetch(`api/${path}${search.toString() && `?${search}`}`, {
    ...options,
    body: body && JSON.stringify(body),
    headers: { Authorization: `Bearer ${bytes}`, ...(body && { "Content-Type": "application/json" }), ...headers },
  }).catch(unreachable);
  if (reply.ok) return reply;
  if (reply.status === 401 && sent === token()) access.dispatchEvent(new Event("refused"));
  // A proxy's own refusal is not JSON.
  const refusal = await reply.json().catch(() => ({}));
  throw new ApiError(reply.status, refusal.detail ?? `The reply was HTTP ${reply.status}.`, refusal.problems);
}

export const get = async (path, options) => (await request(path, options)).json().catch(unreachable);

export const file = async (path, options) => (await request(path, options)).blob().catch(unreachable);

export const post = (path, options) => get(path, { method: "POST", ...options });

/** The reply's text, piece by piece. Leaving the loop ends the download. */
export async function* pieces(path, options) {
  const reader = (await request(path, options)).body.getReader();
  const decoder = new TextDecoder();
  try {
    for (let piece; !(piece = await reader.read().catch(unreachable)).done;) {
      yield decoder.decode(piece.value, { stream: true });
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}

/** Does `work`, and keeps `line` saying why it failed, if it did. Gives whether it succeeded. */
export async function reporting(line, work) {
  try {
    await work();
    line.textContent = "";
    return true;
  } catch (error) {
    if (error instanceof ApiError) {
      if (line.textContent !== error.message) line.textContent = error.message;
    } else if (error.name !== "AbortError") throw error;
    return false;
  }
}

function unreachable(error) {
  throw error.name === "AbortError" ? error : new ApiError(0, UNREACHABLE);
}
