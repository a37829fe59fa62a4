// The Edit view's first tool: rename, merge, split and remove rooms, and drag their goals.

import { h } from "../../dom.js";
import { COLOURS, roomLine } from "../../map/colours.js";
import { ahead, bearing, distance, nearest } from "../../map/geometry.js";
import { drawGoal } from "../../map/shapes.js";
import { button, entry, list, muted, nameForm, toggle } from "../../widgets.js";
import { splitTool } from "./naming.js";

export function roomsTool(editing) {
  const { map, siteMap, draft, changed, use } = editing;
  let selected = null;
  let dragged = null;

  const selectedGoal = () => siteMap.goals.find(({ room }) => room === selected);
  const handleOf = (goal) => ahead(goal, 1.6 * map.reach);

  function grab(from) {
    const turned = selectedGoal();
    const turns = turned && distance(handleOf(turned), from) < map.reach * 0.7;
    const goal = turns ? turned : nearest(siteMap.goals, from, map.reach);
    if (!goal) return null;
    const move = (to) => map.refresh((dragged = { ...goal, ...(turns ? { yaw: bearing(goal, to) } : to) }));
    const cancel = () => changed((dragged = null));
    const drop = () => {
      const { room, floor, x, y, yaw } = dragged;
      selected = room;
      draft.add({ kind: "goal", room, floor, x, y, yaw }).then(cancel);
    };
    return { move, drop, cancel };
  }

  function actions(room) {
    const others = draft.site.rooms.filter((other) => other !== room);
    const into = h(
      "select.grow",
      { ariaLabel: "Merge into" },
      others.map((value) => h("option", { value }, value)),
    );
    const rename = async (name) =>
      (await draft.add({ kind: "rename", room, name })) && changed((selected = null));
    const goal = selectedGoal();
    return h(
      "div.stack.actions",
      {},
      nameForm("Rename", rename, { value: room }),
      others.length &&
        h(
          "div.row",
          {},
          button("Merge into", () =>
            draft.add({ kind: "merge", rooms: [room, into.value], into: into.value }),
          ),
          into,
        ),
      h(
        "div.wrap",
        {},
        siteMap.points.length && button("Split", () => use(splitTool(editing, room))),
        goal?.edited &&
          button("Reset the goal", () => draft.add({ kind: "reset_goal", room, floor: goal.floor })),
        button("Remove", () => draft.add({ kind: "remove", room }), "danger"),
      ),
    );
  }

  return {
    hint: "Point at the path for its picture, or drag a goal.",
    grab,
    get labels() {
      return selectedGoal() ? [handleOf(selectedGoal())] : [];
    },
    tap(point) {
      const room = siteMap.shown.rooms[nearest(siteMap.points, point, map.reach)?.value];
      changed((selected = nearest(siteMap.goals, point, map.reach)?.room ?? room ?? null));
    },
    draw(pen) {
      const { path, rooms } = siteMap.shown;
      if (selected) pen.path(path, siteMap.floor, (room) => rooms[room] === selected && COLOURS.accent, 2.5);
      const goal = dragged ?? selectedGoal();
      if (!goal) return;
      pen.line([goal, handleOf(goal)], { stroke: COLOURS.ink, width: 2 });
      pen.dot(handleOf(goal), 6, { fill: COLOURS.ink, stroke: "white", width: 2 });
      drawGoal(pen, goal);
    },
    form() {
      const { rooms } = draft.site;
      if (!rooms.length) return muted("No room has a name yet. Choose Area, and drag a box over each room.");
      const choose = (room) => () => changed((selected = room === selected ? null : room));
      const row = (room, index) => [
        toggle(entry(roomLine(index), room), room === selected, choose(room), "item"),
        room === selected && actions(room),
      ];
      return list(rooms.map(row));
    },
  };
}
