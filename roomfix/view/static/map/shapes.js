// How the things of a survey look. The views of a site and of a drive under way share them.

import { COLOURS, roomFill, roomLine, weakColour } from "./colours.js";
import { middleOf, pointsOf } from "./geometry.js";

const BAND_M = 1.0; // about the width that a pass makes known

/** A pale band along the path, in the colour of each room. */
export function drawRooms(pen, path, floor) {
  // Square ends let two rooms meet at their door, and not half a band beyond it.
  pen.path(path, floor, roomFill, Math.max(7, BAND_M * pen.scale), "butt");
}

export function drawPath(pen, path, floor) {
  pen.path(path, floor, roomLine, pen.scale < 12 ? 0.8 : 1.4);
}

export function drawWeakStretches(pen, stretches, floor) {
  const radius = Math.min(Math.max(1.2, 0.11 * pen.scale), 4.5);
  for (const { kind, xy } of stretches.filter((stretch) => stretch.floor === floor).reverse()) {
    for (const point of pointsOf(xy)) pen.dot(point, radius, { fill: weakColour(kind) });
  }
}

export function drawGoal(pen, goal) {
  pen.dot(goal, 9, { fill: "white", stroke: COLOURS.ink, width: 1.5 });
  pen.arrow(goal, 4.5, { fill: COLOURS.ink });
}

/** One for each room among the points, at its goal if it has one. The largest rooms come first. */
export function roomLabels(points, rooms, goals = []) {
  const members = rooms.map(() => []);
  for (const point of points) members[point.value]?.push(point);
  return rooms
    .map((text, room) => ({ text, own: members[room] }))
    .filter(({ own }) => own.length)
    .sort((a, b) => b.own.length - a.own.length)
    .map(({ text, own }) => {
      const goal = goals.find(({ room }) => room === text);
      const { x, y } = goal ?? middleOf(own);
      return { text, x, y, centred: !goal };
    });
}
