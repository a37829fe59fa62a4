// Points and paths, in metres. A path is {xy, segments}, as the server's `path_shape` makes it.

export const distance = (a, b) => Math.hypot(a.x - b.x, a.y - b.y);

export const pointOf = (path, index) => ({ x: path.xy[2 * index], y: path.xy[2 * index + 1], index });

export const pointsOf = (xy) => Array.from({ length: xy.length / 2 }, (_, index) => pointOf({ xy }, index));

export const ahead = ({ x, y, yaw }, length) => ({
  x: x + length * Math.cos(yaw),
  y: y + length * Math.sin(yaw),
});

export const bearing = (from, to) => Math.atan2(to.y - from.y, to.x - from.x);

/** The path's points on a floor, each with its segment's value. */
export function pointsOn(path, floor) {
  const points = [];
  for (const { first, last, value } of path.segments.filter((segment) => segment.floor === floor)) {
    for (let index = first; index <= last; index++) points.push({ ...pointOf(path, index), value });
  }
  return points;
}

/** Undefined if none lies within `reach`. */
export function nearest(points, target, reach = Infinity) {
  let best;
  let least = reach ** 2;
  for (const point of points) {
    const squared = (point.x - target.x) ** 2 + (point.y - target.y) ** 2;
    if (squared <= least) [best, least] = [point, squared];
  }
  return best;
}

export function boundsOf(points) {
  const bounds = { left: Infinity, right: -Infinity, bottom: Infinity, top: -Infinity };
  for (const { x, y } of points) {
    bounds.left = Math.min(bounds.left, x);
    bounds.right = Math.max(bounds.right, x);
    bounds.bottom = Math.min(bounds.bottom, y);
    bounds.top = Math.max(bounds.top, y);
  }
  return bounds;
}

/** The one nearest to their mean, which itself may lie outside a bent room. */
export function middleOf(points) {
  const mean = (axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length;
  return nearest(points, { x: mean("x"), y: mean("y") });
}

export const isLeftOf = (point, [a, b]) => (b.x - a.x) * (point.y - a.y) > (b.y - a.y) * (point.x - a.x);

/** The half axes and the direction of the ellipse that holds the truth 95 % of the time. */
export function ellipseOf([xx, xy, yy]) {
  const [mean, spread] = [(xx + yy) / 2, Math.hypot((xx - yy) / 2, xy)];
  const radius = (variance) => Math.sqrt(-2 * Math.log(0.05) * Math.max(variance, 0));
  return {
    major: radius(mean + spread),
    minor: radius(mean - spread),
    angle: Math.atan2(2 * xy, xx - yy) / 2,
  };
}
