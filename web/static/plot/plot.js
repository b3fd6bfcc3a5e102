// A plot of readings against time. BokehJS reads labels as TeX and tooltips as HTML, so no user's text is given to it:
// names go in the page's own legends.

import { h } from "../dom.js";

// Each of these reads well on both backgrounds.
export const SERIES_COLORS = ["#3b82e0", "#dd7230", "#1a9e8f", "#a565d6", "#c9558f", "#8a9420"];
export const SPAN_COLOR = "#e3b021";
export const BASELINE_COLOR = "#7d8ca3";
export const LIMIT_COLOR = "#e0484d";

export const legendKey = (color, shape, ...label) =>
  h("span", { class: "key" }, h("i", { class: shape, style: `--key: ${color}` }), label);

const source = (...columns) => new Bokeh.ColumnDataSource({ data: Object.fromEntries(columns.map((c) => [c, []])) });
const XY = { x: { field: "x" }, y: { field: "y" } };

// Plots are shown one at a time, so that each can claim the listener that BokehJS adds for it.
let showing = Promise.resolve();

export class Plot {
  #plainTicker;
  #lettered = [];
  #fixedTicker = new Bokeh.FixedTicker();

  /** It fills `element`, and is freed when `signal` aborts. */
  constructor(element, signal) {
    this.x = new Bokeh.Range1d({ start: 0, end: 1 });
    this.y = new Bokeh.Range1d({ start: 0, end: 1 });
    this.figure = Bokeh.Plotting.figure({
      x_range: this.x,
      y_range: this.y,
      tools: [],
      toolbar_location: null,
      sizing_mode: "stretch_both",
      min_border_left: 48,
      min_border_right: 12,
      background_fill_color: null,
      outline_line_color: null,
    });
    this.figure.xgrid.visible = false;
    this.figure.yaxes[0].ticker.desired_num_ticks = 5;
    for (const axis of [...this.figure.xaxes, ...this.figure.yaxes]) axis.formatter.use_scientific = false;
    this.#takeColors();
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.#takeColors(), { signal });
    // By then the caller has added its layers, and the element is on the page.
    showing = showing.then(() => signal.aborted || this.#show(element, signal)).catch(reportError);
  }

  /** Gives a function that takes `shapes`. */
  addSeries(color) {
    const [line, band, dots] = [source("x", "y"), source("x", "y"), source("x", "y")];
    // The band's outline keeps a peak of one bucket in sight.
    const outline = { line_color: color, line_alpha: 0.25 };
    this.figure.patch({ ...XY, source: band, fill_color: color, fill_alpha: 0.25, ...outline });
    this.figure.line({ ...XY, source: line, line_color: color, line_width: 1.6, line_join: "round" });
    this.figure.scatter({ ...XY, source: dots, size: 5, fill_color: color, line_color: null });
    return (shapes, { everyDot = false } = {}) => {
      line.data = shapes.line;
      band.data = shapes.band;
      dots.data = everyDot ? { ...shapes.line } : shapes.lone;
    };
  }

  /** Gives a function that takes pairs of times. */
  addShading(color) {
    const data = source("x0", "x1");
    const sides = { x0: { field: "x0" }, x1: { field: "x1" } };
    this.figure.vstrip({
      ...sides,
      source: data,
      fill_color: color,
      fill_alpha: 0.2,
      line_color: color,
      line_alpha: 0.3,
    });
    return (pairs) => (data.data = { x0: pairs.map(([from]) => from), x1: pairs.map(([, to]) => to) });
  }

  /** Gives a function that takes `{x, y, text}`, each the top left corner of a name in the dashboard's own words. */
  addNames() {
    const data = source("x", "y", "text");
    const look = { text_font: "system-ui", text_font_size: "11px", text_baseline: "top", x_offset: 4, y_offset: 3 };
    this.#lettered.push(this.figure.text({ ...XY, text: { field: "text" }, source: data, ...look }).glyph);
    this.#takeColors();
    return (names) =>
      (data.data = Object.fromEntries(["x", "y", "text"].map((key) => [key, names.map((name) => name[key])])));
  }

  /** Gives a function that takes the point to ring, or nothing. */
  addCursor(color) {
    const data = source("x", "y");
    this.figure.scatter({ ...XY, source: data, size: 11, fill_color: null, line_color: color, line_width: 2 });
    return (point) => (data.data = { x: point ? [point.x] : [], y: point ? [point.y] : [] });
  }

  /** Takes a Map from heights to their labels, or nothing for plain numbers. */
  setTicks(ticks) {
    const [axis] = this.figure.yaxes;
    this.#plainTicker ??= axis.ticker;
    this.#fixedTicker.ticks = [...(ticks?.keys() ?? [])];
    axis.setv({ ticker: ticks ? this.#fixedTicker : this.#plainTicker, major_label_overrides: ticks ?? new Map() });
    this.figure.ygrid.ticker = axis.ticker;
  }

  addLimit(location) {
    const look = { line_color: LIMIT_COLOR, line_dash: "dashed", line_width: 1.5 };
    this.figure.add_layout(new Bokeh.Span({ location, dimension: "width", ...look }));
  }

  #takeColors() {
    const style = getComputedStyle(document.documentElement);
    const [text, rule, card] = ["--muted", "--rule", "--card"].map((name) => style.getPropertyValue(name).trim());
    this.figure.ygrid.grid_line_color = rule;
    this.figure.border_fill_color = card;
    for (const glyph of this.#lettered) glyph.text_color = text;
    for (const axis of [...this.figure.xaxes, ...this.figure.yaxes]) {
      axis.setv({
        axis_line_color: null,
        major_tick_line_color: rule,
        major_tick_in: 0,
        minor_tick_line_color: null,
        major_label_text_color: text,
        major_label_text_font: "system-ui",
        axis_label_text_color: text,
        axis_label_text_font: "system-ui",
        axis_label_text_font_size: "11px",
        axis_label_text_font_style: "normal",
      });
    }
  }

  async #show(element, signal) {
    const drawing = new Bokeh.Document({ roots: [this.figure], recompute_timeout: Infinity });
    // BokehJS never removes its listener from the viewport, which would keep every plot in memory for good.
    const listen = visualViewport.addEventListener.bind(visualViewport);
    visualViewport.addEventListener = (type, listener) => listen(type, listener, { signal });
    const views = await Bokeh.embed
      .add_document_standalone(drawing, element)
      .finally(() => delete visualViewport.addEventListener);
    const free = () => {
      views.clear();
      Bokeh.documents.splice(Bokeh.documents.indexOf(drawing), 1);
    };
    if (signal.aborted) free();
    else signal.addEventListener("abort", free);
  }
}
