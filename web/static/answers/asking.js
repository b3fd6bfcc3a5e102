// A page whose address holds a question, which the daemon answers.

import { onViewChange, setView, view } from "../address.js";
import { reporting } from "../api.js";
import { alertLine, button, fill, h } from "../dom.js";
import { latest } from "../timing.js";

/**
 * `answer(view, signal)` gives the content, at the start and whenever the address changes.
 * `change(keys)` alters the question, as a step that Back undoes.
 */
export function asking(answer, busyText, signal) {
  const [body, problem] = [h("div", { class: "stack answer" }), alertLine()];
  const status = h("span", { class: "muted", role: "status" });
  const again = button("Try again", ask, { hidden: true });

  const load = latest(
    async (turn) => {
      let content;
      const isAnswered = await reporting(problem, async () => (content = await answer(view(), turn)));
      if (turn.aborted) return;
      // After a refusal, the last answer would pass for the answer to this question.
      fill(body, content);
      again.hidden = isAnswered;
      showBusy(false);
    },
    0,
    signal,
  );

  function showBusy(isBusy) {
    body.ariaBusy = isBusy;
    fill(status, isBusy && busyText);
  }

  function ask() {
    showBusy(true);
    load();
  }

  function change(keys) {
    setView(keys, { asStep: true });
    ask();
  }

  onViewChange(ask, signal);
  ask();
  return { change, status, element: [problem, h("p", { class: "again" }, again), body] };
}
