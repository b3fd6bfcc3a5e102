import { get } from "./api.js";
import { field, h } from "./dom.js";
import { tokenIn } from "./token.js";

/** Asks the daemon about a token, and leaves the one that is kept alone. */
export const isAccepted = (withToken) =>
  get("session", { withToken }).then(
    () => true,
    () => false,
  );

export function signInPage(refused, onToken) {
  const input = h("input", { type: "password", required: true, autocomplete: "current-password", autofocus: true });
  const onsubmit = (event) => {
    event.preventDefault();
    onToken(tokenIn(input.value.trim()));
  };
  return h(
    "form",
    { class: "card sign-in", onsubmit },
    h("h1", {}, "Sign in"),
    h("p", { class: "muted" }, "Open the link that ", h("code", {}, "labd serve"), " printed, or paste it or its token."),
    field("Token", input),
    refused && h("p", { class: "error", role: "alert" }, "The daemon does not accept that token."),
    h("button", { class: "primary" }, "Sign in"),
  );
}
