// The ratios as the report draws them. An <img> cannot send the token, so each part is fetched first.

import { actionButton, save } from "../actions.js";
import { file, reporting, request } from "../api.js";
import { alertLine, card, h } from "../dom.js";

export function figureCard(query, title, signal) {
  const [body, problem] = [h("div", { class: "figures" }), alertLine()];
  const waiting = h("p", { class: "muted", role: "status" }, "Drawing…");

  function download(format, part) {
    const name = `comparison${part > 1 ? `-${part}` : ""}.${format}`;
    const work = async () => save(await file("compare/figure", { query: { ...query, format, part }, signal }), name);
    return actionButton(format.toUpperCase(), problem, work, { "aria-label": `Figure ${part} as ${format}` });
  }

  async function draw() {
    for (let part = 1, parts = 1; part <= parts; part++) {
      const reply = await request("compare/figure", { query: { ...query, part }, signal });
      parts = Number(reply.headers.get("Labd-Parts"));
      const src = URL.createObjectURL(await reply.blob());
      signal.addEventListener("abort", () => URL.revokeObjectURL(src));
      const formats = ["svg", "pdf", "png"].map((format) => download(format, part));
      const image = h("img", { src, alt: `The ratios of ${title}` });
      body.append(h("figure", {}, image, h("figcaption", {}, h("span", { class: "row" }, formats))));
    }
  }

  reporting(problem, draw).finally(() => waiting.remove());
  return card("Figure", body, waiting, problem);
}
