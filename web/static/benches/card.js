// One bench: its state, its trial, its traces and its instruments.

import { shownStatus } from "../cancel.js";
import { badge, fill, h, refill } from "../dom.js";
import { count, currentTrial } from "../format.js";
import { livePlot } from "./live-plot.js";
import { reservation } from "./reservation.js";
import { benchTrouble } from "./trouble.js";

const PLOTTED = { power: "Power", energy: "Energy counter", temperature: "Temperature" };

export function benchCard(name, mayWrite) {
  const hold = reservation(name, mayWrite);
  const [heading, activity, plotArea] = ["row", "activity", "plots"].map((kind) => h("div", { class: kind }));
  const instruments = h("ul", { class: "instruments", "aria-label": "Instruments" });
  let plots = [];
  let plotted = null;
  let plotsLife = new AbortController();

  function makePlots(channels) {
    plotsLife.abort();
    plotsLife = new AbortController();
    let colors = 0;
    plots = Object.entries(PLOTTED).flatMap(([quantity, title]) => {
      const own = channels.filter((channel) => channel.quantity === quantity);
      colors += own.length;
      return own.length ? livePlot(title, own, colors - own.length, plotsLife.signal) : [];
    });
    fill(
      plotArea,
      plots.map((plot) => plot.element),
    );
  }

  function update(bench) {
    const { status } = bench;
    refill(
      heading,
      h("h2", {}, name),
      badge(status.state === "running" ? shownStatus(status.run) : status.state),
      status.simulated && badge("simulated"),
      status.labels.map((label) => badge("label", label)),
      h(
        "span",
        { class: "muted end" },
        status.queued > 0 && `${count(status.queued, "run")} queued · `,
        `on ${status.host}`,
      ),
    );
    refill(activity, describe(status), status.error && h("p", { class: "error" }, status.error));
    hold.update(status);
    refill(instruments, Object.entries(status.instruments).map(health));
    const channels = status.state === "offline" ? [] : status.channels;
    if (plotted !== JSON.stringify(channels)) makePlots(channels);
    plotted = JSON.stringify(channels);
    for (const plot of plots) plot.update(bench);
  }

  const parts = [heading, activity, plotArea, instruments, hold.element];
  const element = h("section", { class: "card bench", "aria-label": name }, parts);
  return { element, update, remove: () => (plotsLife.abort(), element.remove()) };
}

function describe(status) {
  const { state, run } = status;
  if (state === "offline") {
    return h("p", { class: status.cannot_serve ? "error" : "muted" }, benchTrouble(status), " Its queued runs wait.");
  }
  if (state === "lent") {
    const { id, name, bench } = status.lent_to;
    const link = h("a", { href: `#/runs/${id}`, "data-key": "run" }, `run ${id}: ${name}`);
    return h("p", {}, "Lent to ", link, h("span", { class: "muted" }, ` · it runs the services of ${bench}`));
  }
  if (!run) return h("p", { class: "muted" }, "No run is going.");
  const link = h("a", { href: `#/runs/${run.id}`, "data-key": "run" }, `Run ${run.id}: ${run.name}`);
  return [
    h("p", {}, link, h("span", { class: "muted" }, ` · ${currentTrial(run)}`)),
    h("progress", { max: run.trial_count, value: (run.trial ?? 1) - 1, "aria-label": "Trials done" }),
  ];
}

const health = ([name, { driver, state, error }]) =>
  h("li", {}, name, h("span", { class: "muted" }, driver), badge(state), error && h("span", { class: "error" }, error));
