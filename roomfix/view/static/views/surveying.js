// The Surveying view: the drive so far, what needs another pass, and buttons that name the room.

import { get, post, repeat } from "../api.js";
import { byId, fill, h, region } from "../dom.js";
import { count, metres, sentence } from "../format.js";
import { COLOURS, roomLine } from "../map/colours.js";
import { pointsOf, pointsOn } from "../map/geometry.js";
import { drawPath, drawRooms, drawWeakStretches, roomLabels } from "../map/shapes.js";
import { button, card, diagnostics, muted, nameForm, section, swatch, toggle } from "../widgets.js";
import { weakList } from "./weak-list.js";

const POLL_MS = 400;

export function surveyingView({ map, siteMap, panel }, signal) {
  let drive = null;
  let labels = [];
  const unfolded = new Set();

  const state = region(stateCard);
  const recording = region((shown) => shown && recordingCard(shown));
  const roomButtons = region(({ rooms, known, room }) => {
    const named = (name) =>
      toggle(
        [rooms.includes(name) && swatch(roomLine(rooms.indexOf(name))), name],
        name === rooms[room],
        () => enter(name),
        "chip",
      );
    return h(
      "div.wrap",
      {},
      [...new Set([...known, ...rooms])].map(named),
      toggle("No room", room < 0, () => enter(""), "chip"),
    );
  });
  const newRoom = nameForm("Enter", (name) => enter(name).then(() => newRoom.reset()));
  const naming = section("The robot is now in", roomButtons, newRoom);
  const weak = region(
    (stretches) =>
      stretches &&
      (stretches.length
        ? section(
            "Needs another pass",
            weakList(stretches, (_, points) => map.fit(points, 10)),
          )
        : muted("Nothing that was driven so far needs another pass.")),
  );
  const reports = region((shown) => shown.length && section("Sensors", diagnostics(shown, unfolded)));
  const control = region(controlOf);

  const points = () => (drive ? pointsOn(drive.path, 0) : []);
  Object.assign(map, {
    background: (pen) => drive && draw(pen, drive),
    labels: () => labels,
    everything: points,
  });
  fill(byId("floors"));
  naming.hidden = true;
  fill(panel, state, recording, naming, weak, reports, control);
  map.fit();
  // The drive has a frame of its own, so the zoom does not carry over to the site.
  signal.addEventListener("abort", () => (map.isFitted = true));

  repeat(signal, POLL_MS, async () => {
    const answer = await get("surveying").catch(({ message }) => drive && { ...drive, problem: message });
    if (signal.aborted) return;
    drive = answer;
    state.show(drive && { ...drive, path: null });
    control.show(drive && drive.listening);
    if (!drive) return;
    naming.hidden = !drive.listening;
    recording.show(drive.listening && !drive.recorded && drive.topics);
    roomButtons.show({ rooms: drive.rooms, known: siteMap.site?.rooms ?? [], room: drive.room });
    weak.show(drive.solved?.weak ?? null);
    reports.show(drive.listening ? drive.reports : []);
    labels = roomLabels(points(), drive.rooms);
    if (map.isFitted) map.fit();
    map.repaint();
  });
}

const enter = (name) => post("surveying/room", { name });

function draw(pen, { path, pose, solved }) {
  drawRooms(pen, path, 0);
  drawPath(pen, path, 0);
  if (solved) {
    drawWeakStretches(pen, solved.weak, 0);
    for (const point of pointsOf(solved.matches)) pen.dot(point, 2.5, { fill: COLOURS.loop });
  }
  if (pose) pen.robot(pose, COLOURS.ink);
}

function stateCard(drive) {
  if (!drive) {
    const text =
      "Press Start, and drive the robot through the building. This view draws the path, says what needs another pass, and lets you name each room as you enter it.";
    return card("plain", "Follow a survey drive", h("p", {}, text));
  }
  const { pose, solved, problem } = drive;
  if (problem) return card("bad", "Not up to date", h("p", {}, sentence(problem)));
  if (!pose) return card("plain", "Waiting for the robot", h("p", {}, "No odometry has come yet."));
  const driven = `${metres(drive.metres)} driven`;
  if (!solved) return card("plain", driven, h("p", {}, "Drive everything twice, once each way."));
  const heading = `${driven}, ${count(solved.loops, "loop")} closed`;
  if (solved.doubts.length)
    return card(
      "warn",
      heading,
      solved.doubts.map((doubt) => h("p", {}, sentence(doubt))),
    );
  const text = `The map holds to about ${metres(solved.uncertainty)}. Blue dots are places that were recognized again.`;
  return card("good", heading, h("p", {}, text));
}

const recordingCard = (topics) =>
  card(
    "bad",
    "",
    h(
      "p",
      {},
      h("b", {}, "Nothing records this drive. "),
      "This page keeps no data, and a survey needs a bag:",
    ),
    h("code", {}, `ros2 bag record -o tour ${topics.join(" ")}`),
  );

/** `listening` is null before the first drive. */
function controlOf(listening) {
  if (listening) return button("Stop following", () => post("surveying/stop"));
  return [
    listening === false &&
      h(
        "section",
        {},
        muted("End the recording, and make the site from its bag:"),
        h("code", {}, "roomfix survey tour --out my_site"),
      ),
    button(listening === null ? "Start" : "Start a new drive", () => post("surveying/start"), "primary"),
  ];
}
