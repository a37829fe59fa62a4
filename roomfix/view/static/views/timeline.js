// A run's timeline: its status over time, its error, and the controls that scrub and play it.

import { h } from "../dom.js";
import { clock, metres } from "../format.js";
import { COLOURS } from "../map/colours.js";
import { button } from "../widgets.js";

const BAND_PX = 10;
const CAPTION_PX = 16;

export class Timeline {
  #run = null;
  #canvas = h("canvas");
  #slider = h("input", { type: "range", step: "any", value: 0, ariaLabel: "Time" });
  #clock = h("span.figure");
  #play = button("Play", () => this.#setPlaying(!this.#playing), "play");
  #speed = h(
    "select",
    { ariaLabel: "Speed" },
    [1, 4, 16, 64].map((value) => h("option", { value }, `${value}×`)),
  );
  #playing = 0;
  #onseek;
  element = h(
    "div.row",
    {},
    this.#play,
    this.#speed,
    h("div.timeline", {}, this.#canvas, this.#slider),
    this.#clock,
  );

  /** `onseek` gets a stamp. */
  constructor(onseek, signal) {
    this.#onseek = onseek;
    this.#slider.oninput = () => this.seek(this.stamp);
    new ResizeObserver(() => this.#draw()).observe(this.#canvas);
    signal.addEventListener("abort", () => this.#setPlaying(false));
  }

  get stamp() {
    return this.#run.start + this.#slider.valueAsNumber;
  }

  /** Again whenever more of the run is known. */
  show(run) {
    this.#run = run;
    this.#slider.max = run.end - run.start;
    this.#draw();
    this.seek(this.stamp);
  }

  seek(stamp) {
    const { start, end } = this.#run;
    this.#slider.value = stamp - start;
    this.#slider.ariaValueText = clock(stamp - start);
    this.#clock.textContent = `${clock(this.stamp - start)} / ${clock(end - start)}`;
    this.#onseek(this.stamp);
  }

  #setPlaying(wanted) {
    clearInterval(this.#playing);
    this.#playing = 0;
    this.#play.textContent = wanted ? "Pause" : "Play";
    if (!wanted) return;
    const atEnd = () => this.stamp >= this.#run.end - 1e-3;
    if (atEnd()) this.seek(this.#run.start);
    let last = performance.now();
    this.#playing = setInterval(() => {
      const now = performance.now();
      this.seek(this.stamp + ((now - last) / 1000) * this.#speed.value);
      last = now;
      if (atEnd() && !this.#run.loading) this.#setPlaying(false);
    }, 50);
  }

  #draw() {
    const [canvas, run] = [this.#canvas, this.#run];
    if (!run) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight];
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const context = canvas.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    const column = (stamp) => ((stamp - run.start) / (run.end - run.start)) * width;
    const top = run.reference ? height - BAND_PX : (height - 2 * BAND_PX) / 2;
    // A short loss must not vanish under its neighbours, so tracking is drawn first.
    for (const status of ["tracking", "coasting", "searching", "lost"]) {
      context.fillStyle = COLOURS[status];
      for (const { start, end } of run.spans.filter((span) => span.status === status)) {
        context.fillRect(
          column(start),
          top,
          Math.max(column(end) - column(start), 1),
          run.reference ? BAND_PX : 2 * BAND_PX,
        );
      }
    }
    if (!run.reference) return;
    const { stamps, errors } = run.reference;
    const worst = Math.max(...errors, 0.01);
    context.fillStyle = "#c3cde0";
    errors.forEach((error, at) => {
      const [left, bar] = [column(stamps[at]), (error / worst) * (top - CAPTION_PX)];
      context.fillRect(
        left,
        top - 2 - bar,
        Math.min(column(stamps[at + 1] ?? stamps[at]) - left + 1, width / 50),
        bar,
      );
    });
    Object.assign(context, { fillStyle: COLOURS.ink, font: "11px system-ui, sans-serif" });
    context.fillText(`Error, up to ${metres(worst)}`, 8, 10);
  }
}
