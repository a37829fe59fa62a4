// A map that can be panned and zoomed. Its owner says what to draw by setting four members.
//
// The background may be slow to draw, so during a gesture its last picture is only moved and stretched.
// The foreground and the labels are drawn anew on each frame.

import { h } from "../dom.js";
import { button } from "../widgets.js";
import { boundsOf } from "./geometry.js";
import { followGestures } from "./gestures.js";
import { Labels } from "./labels.js";
import { Pen } from "./pen.js";

const OVERDRAW = 1.6; // The background is this much wider than the view, so that panning bares no edge.
const SETTLED_MS = 120;
const MARGIN_M = 1.1; // about from a survey's path to the walls
const LEAST_EXTENT_M = 4;
const SCALES = [0.02, 1000]; // pixels a metre
const TOUCH_PX = 22;

export class PanZoomMap {
  background = () => {};
  foreground = () => {};
  labels = () => [];
  tool = {};
  /** The points that "Show all" brings into view. */
  everything = () => [];
  /** True until the user moves the map. */
  isFitted = true;

  #view = { x: 0, y: 0, scale: 40 };
  #drawnView = null;
  #canvases = [h("canvas"), h("canvas")];
  #labels = new Labels();
  #surface = h("div.surface", {}, this.#canvases, this.#labels.element);
  #scaleBar = h("div.scale");
  #size = [0, 0];
  #frame = 0;
  #settling = 0;

  constructor(element, { hasScale = true } = {}) {
    const zoom = (factor) => () => this.zoom(factor, this.#size[0] / 2, this.#size[1] / 2);
    const buttons = [
      ["+", "Zoom in", zoom(1.6)],
      ["−", "Zoom out", zoom(1 / 1.6)],
      ["⌂", "Show all", () => this.fit()],
    ];
    const controls = buttons.map(([text, title, act]) =>
      button(text, act, "plain", { title, ariaLabel: title }),
    );
    element.classList.add("map");
    element.prepend(this.#surface, h("div.zoom.floating", {}, controls), this.#scaleBar);
    this.#scaleBar.hidden = !hasScale;
    followGestures(this.#surface, this);
    new ResizeObserver(() => {
      this.#size = [element.clientWidth, element.clientHeight];
      if (this.isFitted) this.fit();
      this.repaint();
    }).observe(element);
  }

  /** How near a finger must come to a thing, in metres. */
  get reach() {
    return TOUCH_PX / this.#view.scale;
  }

  pointAt(column, row) {
    const { x, y, scale } = this.#view;
    return { x: x + (column - this.#size[0] / 2) / scale, y: y - (row - this.#size[1] / 2) / scale };
  }

  pixelOf(point) {
    const { x, y, scale } = this.#view;
    return {
      column: this.#size[0] / 2 + (point.x - x) * scale,
      row: this.#size[1] / 2 - (point.y - y) * scale,
    };
  }

  pan(right, down) {
    const { x, y, scale } = this.#view;
    this.#moveTo({ x: x - right / scale, y: y + down / scale, scale });
  }

  /** About a pixel, which stays in place. */
  zoom(factor, column, row) {
    const [fixed, { x, y, scale }] = [this.pointAt(column, row), this.#view];
    const ratio = scale / limited(scale * factor);
    this.#moveTo({
      x: fixed.x + (x - fixed.x) * ratio,
      y: fixed.y + (y - fixed.y) * ratio,
      scale: scale / ratio,
    });
  }

  /** Shows the given points, or else everything. */
  fit(points = null, leastExtent = LEAST_EXTENT_M) {
    const { left, right, bottom, top } = boundsOf(points ?? this.everything());
    const [width, height] = this.#size.map((pixels) => 0.92 * pixels);
    const padded = (extent) => Math.max(extent + 2 * MARGIN_M, leastExtent);
    if (left <= right) {
      const scale = Math.min(width / padded(right - left), height / padded(top - bottom));
      this.#view = { x: (left + right) / 2, y: (bottom + top) / 2, scale: limited(scale) };
    }
    this.isFitted = !points;
    this.repaint();
  }

  /** Centres on a point if it is out of view. */
  reveal(point) {
    const { column, row } = this.pixelOf(point);
    if (column < 0 || row < 0 || column > this.#size[0] || row > this.#size[1]) {
      this.#moveTo({ ...this.#view, x: point.x, y: point.y });
    }
  }

  /** After a change to the background. */
  repaint() {
    this.#drawnView = null;
    this.refresh();
  }

  /** After a change to the foreground, the labels or the tool. */
  refresh() {
    this.#frame ||= requestAnimationFrame(() => {
      this.#frame = 0;
      this.#draw();
    });
  }

  #moveTo(view) {
    this.#view = view;
    this.isFitted = false;
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => this.repaint(), SETTLED_MS);
    this.refresh();
  }

  #draw() {
    const [[width, height], [behind, before], view] = [this.#size, this.#canvases, this.#view];
    const [wide, high] = this.#size.map((pixels) => pixels + 2 * Math.round((pixels * (OVERDRAW - 1)) / 2));
    if (!this.#drawnView) this.background(new Pen(behind, wide, high, (this.#drawnView = view)));
    const { column, row } = this.pixelOf(this.#drawnView);
    const stretch = view.scale / this.#drawnView.scale;
    behind.style.transform = `translate(${column}px, ${row}px) scale(${stretch}) translate(-50%, -50%)`;
    this.foreground(new Pen(before, width, height, view));
    this.#labels.place(
      this.labels().map((label) => ({ ...label, ...this.pixelOf(label) })),
      width,
      height,
    );
    this.#surface.classList.toggle("pointing", Boolean(this.tool.points));

    const decade = 10 ** Math.floor(Math.log10(120 / view.scale));
    const length =
      [5, 2, 1].map((step) => step * decade).find((metres) => metres * view.scale <= 120) ?? decade;
    this.#scaleBar.textContent = `${length} m`;
    this.#scaleBar.style.width = `${length * view.scale}px`;
  }
}

const limited = (scale) => Math.min(Math.max(scale, SCALES[0]), SCALES[1]);
