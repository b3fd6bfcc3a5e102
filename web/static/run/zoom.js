// Which stretch of a run a plot shows, and the mouse, buttons and keys that change it.

import { button } from "../dom.js";
import { SERIES_COLORS } from "../plot/plot.js";

const NARROWEST_S = 1e-5;
const SHORTEST_DRAG_PX = 5;

export class Zoom {
  #range;
  #startS = 0;
  #endS = 1;
  #following = false;
  /** Whether it shows the whole run, and so grows with it. */
  isWhole = true;

  /** `onchange` is called when the user moves it. */
  constructor(plot, area, onchange) {
    this.#range = plot.x;
    const wheel = new Bokeh.WheelZoomTool({ dimensions: "width", modifiers: { ctrl: true } });
    plot.figure.add_tools(wheel);
    plot.figure.toolbar.setv({ active_scroll: wheel });
    this.#followDrags(plot, area);
    plot.x.change.connect(() => {
      if (this.#following) return;
      this.isWhole = this.fromS <= this.#startS && this.toS >= this.#endS;
      onchange();
    });
    const actions = [
      ["Zoom in", ["+", "=", "ArrowUp"], () => this.#move(0, 0.5)],
      ["Zoom out", ["-", "ArrowDown"], () => this.#move(0, 2)],
      ["Earlier", ["ArrowLeft"], () => this.#move(-0.25, 1)],
      ["Later", ["ArrowRight"], () => this.#move(0.25, 1)],
      ["Whole run", ["0", "Home"], () => this.show(this.#startS, this.#endS)],
    ];
    this.buttons = actions.map(([label, , act]) => button(label, act));
    area.addEventListener("dblclick", () => this.show(this.#startS, this.#endS));
    area.addEventListener("keydown", (event) => {
      const action = actions.find(([, keys]) => keys.includes(event.key));
      if (
        !action ||
        (event.shiftKey && event.key.startsWith("Arrow")) ||
        event.ctrlKey ||
        event.metaKey ||
        event.altKey
      )
        return;
      event.preventDefault();
      action[2]();
    });
  }

  get fromS() {
    return this.#range.start;
  }

  get toS() {
    return this.#range.end;
  }

  /** Learns that the run has samples at these times. The first may be from just before its start. */
  extend(startS, endS) {
    this.#startS = Math.min(this.#startS, startS);
    this.#endS = Math.max(this.#endS, endS);
    if (this.isWhole) this.place();
  }

  /** Shows that stretch, or with none the whole run. It is not the user's move, and so is not reported. */
  place(stretch) {
    this.isWhole = !stretch;
    const { start, end } = stretch ?? { start: this.#startS, end: this.#endS };
    this.#following = true;
    this.#range.setv({ start, end: Math.max(end, start + NARROWEST_S) });
    this.#following = false;
  }

  show(fromS, toS) {
    const width = Math.max(toS - fromS, NARROWEST_S);
    const start = Math.max(Math.min(fromS, this.#endS - width), this.#startS);
    this.#range.setv({ start, end: start + width > this.#endS - NARROWEST_S / 2 ? this.#endS : start + width });
  }

  /** BokehJS takes a button that is held still for 0.3 s for a press, and its own zoom tool ignores the drag after it. */
  #followDrags(plot, area) {
    const shade = plot.addShading(SERIES_COLORS[0]);
    const on = (names, act) => names.forEach((name) => plot.figure.on_event(name, (event) => act(event)));
    let [first, dragged] = [null, []];
    on(["panstart", "press"], (event) => (first = event));
    on(["pan", "mousemove"], ({ x, sx }) => {
      if (!first) return;
      const ends = [Math.max(Math.min(first.x, x), this.fromS), Math.min(Math.max(first.x, x), this.toS)];
      dragged = Math.abs(sx - first.sx) > SHORTEST_DRAG_PX && ends[0] < ends[1] ? [ends] : [];
      shade(dragged);
    });
    const finish = () => {
      if (dragged.length) this.show(...dragged[0]);
      [first, dragged] = [null, []];
      shade(dragged);
    };
    // On the element, since BokehJS does not report a press that ends outside the plot.
    area.addEventListener("pointerup", finish);
    area.addEventListener("pointercancel", finish);
  }

  #move(shift, scale) {
    const width = this.toS - this.fromS;
    const middle = this.fromS + width * (0.5 + shift);
    this.show(middle - (width * scale) / 2, middle + (width * scale) / 2);
  }
}
