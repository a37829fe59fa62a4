// The Live view: watch robots, give one a start pose, and send it to a room.

import { get, post, repeat } from "../api.js";
import { fill, h, region } from "../dom.js";
import * as format from "../format.js";
import { COLOURS } from "../map/colours.js";
import { bearing, distance, ellipseOf } from "../map/geometry.js";
import { hint, notify } from "../notice.js";
import { button, card, diagnostics, entry, facts, list, muted, section, toggle } from "../widgets.js";

const POLL_MS = 80;
const TRAIL_STEP_M = 0.1;
const TRAIL_POINTS = 300;
const LAYERS = new Set(["rooms", "goals", "plan"]);
const TRIP_TONES = { "under way": "plain", done: "good", cancelled: "warn", failed: "bad" };
let selected = null;

const nameOf = ({ name }) => name.slice(1) || "robot";

export function liveView({ map, siteMap, panel }, signal) {
  let robots = [];
  let draft = null;
  let followedFloor = null;
  const trails = new Map();
  const unfolded = new Set();

  const fleet = region(fleetList);
  const state = region((robot) => robot && stateCard(robot, siteMap.site.rooms));
  const figures = region((robot) => robot && figuresOf(robot));
  const controls = region((robot) => robot && controlsOf(robot));
  const trip = region((shown) => shown && tripCard(shown));
  const reports = region((shown) => shown?.length && section("Diagnostics", diagnostics(shown, unfolded)));

  function fleetList({ rows, problem, domain }) {
    if (problem) return card("bad", "No live view", h("p", {}, format.sentence(problem)));
    if (!rows.length) {
      const text = `Listening on ROS domain ${domain}. A robot appears here once its localizer runs:`;
      return [
        card("plain", "No robot yet", h("p", {}, text)),
        h("code", {}, "roomfix run SITE --robot my_robot.yaml"),
      ];
    }
    const row = (robot) =>
      toggle(
        entry(COLOURS[robot.status], nameOf(robot), robot.status, robot.room),
        robot.isSelected,
        () => select(robot.name),
        "item",
      );
    return rows.length > 1 && section("Robots", list(rows.map(row)));
  }

  function controlsOf({ name, isPlaced, isPlacing }) {
    const rooms = [...new Set(siteMap.site.goals.map(({ room }) => room))];
    const choice = h(
      "select.grow",
      { ariaLabel: "Room" },
      rooms.map((room) => h("option", { value: room }, room)),
    );
    const send = () => post("live/goto", { robot: name, room: choice.value });
    const cancel = () => post("live/cancel", { robot: name }).then(() => notify("Nav2 has no goal now"));
    return h(
      "section",
      {},
      rooms.length &&
        h(
          "div.row",
          {},
          choice,
          button("Send", send, "primary", { disabled: !isPlaced }),
          button("Cancel", cancel, "danger"),
        ),
      trip,
      siteMap.site.floors.length && toggle("Give a start pose", isPlacing, () => setPlacing(!isPlacing)),
    );
  }

  function select(name) {
    [selected, followedFloor] = [name, null];
    setPlacing(false);
  }

  function setPlacing(wanted) {
    const aim = (from, to) => {
      draft = from && { ...from, yaw: bearing(from, to) };
      map.refresh();
    };
    const drop = async () => {
      const start = { robot: selected, floor: siteMap.floor, ...draft };
      setPlacing(false);
      await post("live/start", start);
      notify("The start pose was sent");
    };
    const grab = (from) => ({ move: (to) => aim(from, to), cancel: () => aim(null), drop });
    map.tool = wanted ? { points: true, grab } : {};
    hint(wanted && "Drag from where it stands, the way it faces.");
    aim(null);
  }

  function follow({ name, fix }) {
    const trail = fix ? (trails.get(name) ?? []).filter((point) => point.floor === fix.floor) : [];
    if (fix && distance(trail.at(-1) ?? fix, fix) > 20 * TRAIL_STEP_M) trail.length = 0;
    if (fix && (!trail.length || distance(trail.at(-1), fix) > TRAIL_STEP_M)) trail.push(fix);
    trails.set(name, trail.slice(-TRAIL_POINTS));
    // Only when the robot changes floors, so that the user may look at another.
    if (name === selected && fix && fix.floor !== followedFloor)
      siteMap.showFloor((followedFloor = fix.floor));
  }

  const here = () => robots.filter(({ fix }) => fix?.floor === siteMap.floor);
  map.labels = () => [
    ...here().map((robot) => ({ ...robot.fix, text: nameOf(robot), strong: true })),
    ...siteMap.labels,
  ];
  map.foreground = (pen) => {
    for (const { name, fix, status } of here()) {
      pen.line([...trails.get(name), fix], { stroke: `${COLOURS[status]}99`, width: 2.5 });
      pen.robot(fix, COLOURS[status]);
    }
    if (draft) pen.robot(draft, COLOURS.accent);
  };
  siteMap.show(LAYERS);
  fill(panel, fill(fleet, muted("Joining the ROS network…")), state, controls, figures, reports);

  repeat(signal, POLL_MS, async () => {
    // Without an answer no robot is shown, since its last pose may be long out of date.
    const answer = await get("live").catch(({ message }) => ({ robots: [], problem: message }));
    if (signal.aborted) return;
    robots = answer.robots;
    const robot = robots.find(({ name }) => name === selected) ?? robots[0];
    selected = robot?.name ?? selected;
    robots.forEach(follow);
    const rows = robots.map(({ name, status, room }) => ({
      name,
      status,
      room,
      isSelected: name === selected,
    }));
    fleet.show({ rows, problem: answer.problem, domain: answer.domain });
    state.show(robot ?? null);
    figures.show(robot ?? null);
    controls.show(
      robot ? { name: robot.name, isPlaced: Boolean(robot.fix), isPlacing: Boolean(map.tool.grab) } : null,
    );
    trip.show(robot?.trip ?? null);
    reports.show(robot?.reports ?? null);
    map.refresh();
  });
}

function stateCard(robot, rooms) {
  const { status, room } = robot;
  const [tone, meaning] = format.STATUS[status] ?? format.STATUS.silent;
  const isForeign = room !== "unknown" && !rooms.includes(room);
  return [
    card(tone, `${nameOf(robot)}: ${status}`, h("p", {}, meaning)),
    isForeign &&
      card(
        "warn",
        "",
        h("p", {}, "This site has no such room. Does the robot run on another site, or on an older copy?"),
      ),
  ];
}

const figuresOf = ({ room, confidence, fix }) =>
  facts([
    ["Room", format.room(room, confidence)],
    ["Pose", fix ? format.pose(fix) : "none"],
    ["95 % ellipse", fix ? `within ${format.metres(ellipseOf(fix.covariance).major)}` : "none"],
  ]);

function tripCard({ room, state, message }) {
  const text =
    state === "cancelled" ? `The trip to ${room} was cancelled` : message || `Sending it to ${room}…`;
  return card(TRIP_TONES[state], "", h("p", {}, text));
}
