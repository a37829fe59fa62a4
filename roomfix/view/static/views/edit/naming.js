// The tools that give a name to a part of the path: an area, a stretch, or one side of a line.
//
// Besides the gestures of a map's tool, each has a `hint`, `draw(pen)`, and `form()` for the panel.

import { h } from "../../dom.js";
import { COLOURS } from "../../map/colours.js";
import { distance, isLeftOf, nearest } from "../../map/geometry.js";
import { button, muted, nameForm } from "../../widgets.js";

const MARK = { stroke: COLOURS.accent, width: 2 };
const pairs = (points) => points.map(({ x, y }) => [x, y]);

function drawHandles(pen, points) {
  for (const point of points) pen.dot(point, 5, { ...MARK, fill: "white" });
}

/** `edit` gets the name, and makes the edit. `clear` forgets the selection. */
function namingForm({ draft, changed }, edit, clear, ...more) {
  const submit = async (name) => {
    if (await draft.add(edit(name))) changed(clear());
  };
  const form = nameForm("Name it", submit, { suggestions: draft.site.rooms });
  return [
    form,
    h(
      "div.wrap",
      {},
      more.map((make) => make(submit)),
      button("Start over", () => changed(clear())),
    ),
  ];
}

const unname = (submit) => button("Leave it unnamed", () => submit(""));

export function areaTool(editing) {
  const { map, siteMap, changed } = editing;
  let corners = [];
  const span = (from, to) => (corners = [from, { x: to.x, y: from.y }, to, { x: from.x, y: to.y }]);
  return {
    points: true,
    hint: "Drag a box over a room, or tap its corners.",
    tap: (point) => changed(corners.push(point)),
    grab: (from) => ({
      move: (to) => map.refresh(span(from, to)),
      drop: (to) => changed(span(from, to)),
      cancel: () => changed((corners = [])),
    }),
    draw(pen) {
      pen.line(corners, { ...MARK, fill: `${COLOURS.accent}1f` });
      drawHandles(pen, corners);
    },
    form() {
      if (corners.length < 3) return muted("Mark an area on the map, and then give it a name.");
      const edit = (name) => ({ kind: "area", name, floor: siteMap.floor, polygon: pairs(corners) });
      return namingForm(editing, edit, () => (corners = []), unname);
    },
  };
}

export function stretchTool(editing) {
  const { map, siteMap, changed } = editing;
  let taps = [];
  let ends = [];

  /** Where several passes lie at both taps, the shortest way from one to the other is meant. */
  function shortestWay() {
    const [starts, stops] = taps.map((tap) => {
      const reach = distance(nearest(siteMap.points, tap), tap) + map.reach / 2;
      return siteMap.points.filter((point) => distance(point, tap) <= reach);
    });
    // A point's distance from its tap counts as ten times the way, which is 0.1 m a point.
    const cost = ([a, b]) =>
      Math.abs(a.index - b.index) + 100 * (distance(a, taps[0]) + distance(b, taps[1]));
    const ways = starts.flatMap((start) => stops.map((stop) => [start, stop]));
    return ways
      .reduce((best, way) => (cost(way) < cost(best) ? way : best))
      .sort((a, b) => a.index - b.index);
  }

  return {
    points: true,
    hint: "Tap the path where the room begins and ends.",
    tap(point) {
      const hit = nearest(siteMap.points, point, 2 * map.reach);
      if (!hit) return;
      taps = taps.length === 1 ? [...taps, point] : [point];
      changed((ends = taps.length === 2 ? shortestWay() : [hit]));
    },
    draw(pen) {
      const between = ({ index }) => index >= ends[0]?.index && index <= ends[1]?.index;
      pen.line(siteMap.points.filter(between), { ...MARK, width: 5 });
      drawHandles(pen, ends);
    },
    form() {
      if (ends.length < 2)
        return muted(
          "Mark a stretch of the path, and then give it a name. Other passes over the same ground get it too.",
        );
      const edit = (name) => ({ kind: "points", name, first: ends[0].index, last: ends[1].index });
      return namingForm(editing, edit, () => (taps = ends = []), unname);
    },
  };
}

export function splitTool(editing, room) {
  const { siteMap, changed, finish } = editing;
  let line = [];
  return {
    points: true,
    hint: `Tap two points of a line across ${room}.`,
    tap: (point) => changed((line = line.length === 1 ? [...line, point] : [point])),
    draw(pen) {
      const leaves = (point) => siteMap.shown.rooms[point.value] === room && isLeftOf(point, line);
      if (line.length === 2) pen.specks(siteMap.points.filter(leaves), 4, COLOURS.accent);
      pen.line(line, { ...MARK, dash: [6, 6] });
      drawHandles(pen, line);
    },
    form() {
      if (line.length < 2)
        return [muted(`Draw the line that splits ${room} in two.`), button("Leave it whole", finish)];
      const edit = (name) => ({ kind: "split", room, name, floor: siteMap.floor, polygon: pairs(line) });
      const swap = () => button("The other side", () => changed(line.reverse()));
      return [muted("The blue part gets the new name."), namingForm(editing, edit, finish, swap)];
    },
  };
}
