// Draws on a canvas. Positions are in metres, with y up; widths and radii are in pixels.

import { ellipseOf } from "./geometry.js";

const LEAST_STEP_PX = 2;

export class Pen {
  /** Clears the canvas, and centres it on the viewpoint. */
  constructor(canvas, width, height, { x, y, scale }) {
    const ratio = Math.min(devicePixelRatio, 2);
    const size = { width: Math.round(width * ratio), height: Math.round(height * ratio) };
    if (canvas.width !== size.width || canvas.height !== size.height) {
      Object.assign(canvas, size);
      Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    }
    this.context = Object.assign(canvas.getContext("2d"), {
      lineCap: "round",
      lineJoin: "round",
      globalAlpha: 1,
    });
    this.context.setTransform(ratio, 0, 0, ratio, 0, 0);
    this.context.clearRect(0, 0, width, height);
    this.scale = scale;
    this.left = width / 2 - x * scale;
    this.top = height / 2 + y * scale;
  }

  pixel({ x, y }) {
    return [this.left + x * this.scale, this.top - y * this.scale];
  }

  /** Strokes those segments of a path that lie on the floor. `colourOf` gets a segment's value, and may give no colour. */
  path({ xy, segments }, floor, colourOf, width, cap = "round") {
    const { context, scale, left, top } = this;
    const leastStep = Math.min(Math.max(LEAST_STEP_PX, width / 4), 4 * LEAST_STEP_PX);
    context.lineCap = cap;
    for (const segment of segments.filter((each) => each.floor === floor)) {
      const last = segment.last + segment.joined;
      let [column, row] = [Infinity, Infinity];
      context.beginPath();
      for (let index = segment.first; index <= last; index++) {
        const nextColumn = left + xy[2 * index] * scale;
        const nextRow = top - xy[2 * index + 1] * scale;
        if (index < last && Math.abs(nextColumn - column) + Math.abs(nextRow - row) < leastStep) continue;
        context.lineTo((column = nextColumn), (row = nextRow));
      }
      this.#paint({ stroke: colourOf(segment.value), width });
    }
    context.lineCap = "round";
  }

  line(points, style) {
    this.context.beginPath();
    for (const point of points) this.context.lineTo(...this.pixel(point));
    if (style.fill) this.context.closePath();
    this.#paint(style);
  }

  dot(point, radius, style) {
    this.context.beginPath();
    this.context.arc(...this.pixel(point), radius, 0, 2 * Math.PI);
    this.#paint(style);
  }

  /** Squares, which are quick enough for tens of thousands. */
  specks(points, size, colour) {
    this.context.fillStyle = colour;
    for (const point of points) {
      const [column, row] = this.pixel(point);
      this.context.fillRect(column - size / 2, row - size / 2, size, size);
    }
  }

  /** An arrowhead that is centred on the pose. */
  arrow(pose, size, style) {
    const { context } = this;
    context.save();
    context.translate(...this.pixel(pose));
    context.rotate(-pose.yaw);
    context.beginPath();
    for (const [along, across] of [
      [1.2, 0],
      [-0.8, 0.8],
      [-0.35, 0],
      [-0.8, -0.8],
    ]) {
      context.lineTo(along * size, across * size);
    }
    context.closePath();
    this.#paint(style);
    context.restore();
  }

  /** A pose, and its 95 % ellipse if it has a covariance. */
  robot(fix, colour) {
    if (fix.covariance) {
      const { major, minor, angle } = ellipseOf(fix.covariance);
      this.context.beginPath();
      this.context.ellipse(
        ...this.pixel(fix),
        major * this.scale,
        minor * this.scale,
        -angle,
        0,
        2 * Math.PI,
      );
      this.#paint({ fill: `${colour}2e`, stroke: colour });
    }
    this.arrow(fix, 11, { fill: colour, stroke: "white", width: 2 });
  }

  /** `transform` is 2 x 3, from a pixel's column and row to metres. */
  image(source, [[a, b, x], [c, d, y]], opacity = 1) {
    const { context, scale } = this;
    context.save();
    context.globalAlpha = opacity;
    context.transform(a * scale, -c * scale, b * scale, -d * scale, ...this.pixel({ x, y }));
    context.drawImage(source, 0, 0);
    context.restore();
  }

  #paint({ fill, stroke, width = 1, dash = [] }) {
    const { context } = this;
    if (fill) Object.assign(context, { fillStyle: fill }).fill();
    context.setLineDash(dash);
    if (stroke) Object.assign(context, { strokeStyle: stroke, lineWidth: width }).stroke();
  }
}
