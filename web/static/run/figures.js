// The report's figures, and the downloads. An <img> or a link cannot send the token, so each is fetched first.

import { file, get, reporting } from "../api.js";
import { isActive } from "../cancel.js";
import { alertLine, card, fill, h } from "../dom.js";
import { latest } from "../timing.js";
import { actionButton, save } from "../actions.js";
import { axesChoice } from "./axes-choice.js";

const DOWNLOADS = [
  ["Report (HTML)", "report", "html"],
  ["Report (PDF)", "report", "pdf"],
  ["All data (zip)", "export", "zip"],
  ["run.db", "export", "db"],
];

export function figuresSection({ id, signal }) {
  const [body, problem] = [h("div", { class: "figures" }), alertLine()];
  const waiting = new Map();
  let addresses = [];
  let drawnFor = null;
  // One at a time, since the daemon draws them so, and a browser has few connections.
  let turn = Promise.resolve();
  let recounted = null;

  const sight = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        sight.unobserve(target);
        turn = turn.then(waiting.get(target));
      }
    },
    { rootMargin: "300px" },
  );

  function forget() {
    sight.disconnect();
    waiting.clear();
    addresses.forEach((address) => URL.revokeObjectURL(address));
    addresses = [];
  }

  function download(label, path, format, name, query, attributes) {
    const fetched = () => file(`runs/${id}/${path}`, { query: { ...query(), format }, signal });
    return actionButton(label, problem, async () => save(await fetched(), `${name}.${format}`), attributes);
  }

  function figure({ name, caption }, query, listing) {
    const path = `figures/${encodeURIComponent(name)}`;
    const place = h("p", { class: "waiting muted" }, "Drawing…");
    const formats = ["svg", "pdf", "png"].map((format) =>
      download(format.toUpperCase(), path, format, `run-${id}-${name}`, () => query, {
        "aria-label": `${name} as ${format}`,
      }),
    );

    async function load() {
      const image = await file(`runs/${id}/${path}`, { query, signal: listing });
      addresses.push(URL.createObjectURL(image));
      place.replaceWith(h("img", { src: addresses.at(-1), alt: caption }));
    }

    waiting.set(place, () => place.isConnected && reporting(place, load));
    sight.observe(place);
    const look = { class: name.startsWith("flame") && "wide" };
    return h("figure", look, place, h("figcaption", {}, h("span", {}, caption), h("span", { class: "row" }, formats)));
  }

  /** Aborting `listing` also gives up the figures of that list which have not come yet. */
  async function draw(listing) {
    await recounted;
    const query = axes.query();
    const figures = await get(`runs/${id}/figures`, { query, signal: listing });
    forget();
    fill(
      body,
      figures.map((each) => figure(each, query, listing)),
      !figures.length && h("p", { class: "muted" }, "There is nothing to draw."),
    );
  }

  async function drawOrSayWhy(listing) {
    const isDrawn = await reporting(problem, () => draw(listing));
    if (listing.aborted) return;
    body.ariaBusy = null;
    if (!isDrawn) drawnFor = null;
  }

  const drawSoon = latest(drawOrSayWhy, 0, signal);
  const redraw = () => ((body.ariaBusy = "true"), drawSoon());
  const axes = axesChoice(redraw, signal);
  const drawNow = actionButton("Draw the figures so far", problem, () => draw(signal));

  function update(run, { figures }) {
    drawNow.hidden = !isActive(run);
    axes.offer(run.summary.length > 1 ? figures : {});
  }

  async function afterwards(run) {
    // Drawing after every trial would load a host that may be the one measured.
    const state = isActive(run) ? null : JSON.stringify([run.ended_at, run.trials.map((each) => each.discarded)]);
    const isDue = state && state !== drawnFor;
    drawnFor = state;
    if (isDue) await redraw();
  }

  /** Which figures there are depends on the trials that count. */
  function recounting(shown) {
    recounted = Promise.allSettled([shown]);
    redraw();
  }

  signal.addEventListener("abort", forget);
  const downloads = h(
    "div",
    { class: "row" },
    DOWNLOADS.map((each) => download(...each, `run-${id}`, axes.query)),
    drawNow,
  );
  return { element: card("Figures", downloads, axes.element, problem, body), update, afterwards, recounting };
}
