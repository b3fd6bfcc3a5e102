// The ratios as the report draws them. An <img> cannot send the token, so each part is fetched first.

import { file, reporting, request } from "../api.js";
import { alertLine, button, card, h } from "../dom.js";

const KEEP_DOWNLOAD_MS = 60_000;

export function figureCard(query, title, signal) {
  const [body, problem] = [h("div", { class: "figures" }), alertLine()];
  const waiting = h("p", { class: "muted", role: "status" }, "Drawing…");

  function download(format, part) {
    async function save() {
      const address = URL.createObjectURL(await file("compare/figure", { query: { ...query, format, part }, signal }));
      h("a", { href: address, download: `comparison${part > 1 ? `-${part}` : ""}.${format}` }).click();
      setTimeout(() => URL.revokeObjectURL(address), KEEP_DOWNLOAD_MS);
    }

    // A disabled button would lose the focus.
    async function press({ target, detail }) {
      if (target.ariaDisabled || detail > 1) return;
      target.ariaDisabled = true;
      await reporting(problem, save);
      target.ariaDisabled = null;
    }

    return button(format.toUpperCase(), press, { "aria-label": `Figure ${part} as ${format}` });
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
