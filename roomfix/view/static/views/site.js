// The Site view: the verdict, and what the site holds.

import { fill, h } from "../dom.js";
import { metres, percent, sentence, title } from "../format.js";
import { COLOURS, FIELD_RAMP, roomLine } from "../map/colours.js";
import { button, card, entry, list, muted, section, toggle } from "../widgets.js";
import { weakList } from "./weak-list.js";

const TONES = { good: "good", usable: "warn", "drive again": "bad" };
const layers = new Set(["path", "rooms", "goals", "weak", "plan"]);

export function siteView({ map, siteMap, panel }) {
  const { site } = siteMap;
  let marked = null;

  function mark(place) {
    marked = place;
    siteMap.visit(place.floor, [place]);
  }

  function visitRoom(name) {
    const floors = site.roomFigures.find((room) => room.name === name).floors;
    if (!floors.includes(siteMap.floor)) siteMap.showFloor(floors[0]);
    map.fit(
      siteMap.points.filter((point) => site.rooms[point.value] === name),
      6,
    );
  }

  function render() {
    const others = site.findings.filter(({ reason }) => reason !== site.verdict.reason);
    fill(
      panel,
      finding(site.verdict, mark, title(site.verdict.grade)),
      site.floors.length &&
        section(
          "Layers",
          h("div.wrap", {}, layerToggles(siteMap, render)),
          layers.has("field") && fieldLegend(siteMap.field),
        ),
      others.length &&
        section(
          "Also found",
          others.map((each) => finding(each, mark)),
        ),
      site.weak.length &&
        section(
          "Weak stretches",
          weakList(site.weak, (floor, points) => siteMap.visit(floor, points)),
        ),
      section("Rooms", roomList(site, visitRoom)),
      section("Contents", site.contents.filter((line) => !line.startsWith("Rooms:")).map(muted)),
    );
  }

  map.foreground = (pen) => {
    if (marked?.floor === siteMap.floor) pen.dot(marked, 26, { stroke: COLOURS.lost, width: 3 });
  };
  siteMap.onchange = render;
  siteMap.show(layers);
  render();
}

const finding = ({ grade, reason, advice, place }, mark, heading) =>
  card(
    TONES[grade],
    heading,
    h("p", {}, sentence(reason)),
    advice && muted(sentence(advice)),
    place && button(place.room ? `Show the place in ${place.room}` : "Show the place", () => mark(place)),
  );

function layerToggles(siteMap, render) {
  const { site } = siteMap;
  const offered = [
    ["path", "Path", true],
    ["rooms", "Rooms", true],
    ["goals", "Goals", site.goals.length],
    ["weak", "Weak stretches", site.weak.length],
    ["field", "Magnetic field", site.hasField],
    ["landmarks", "Landmarks", site.hasLandmarks],
    ["plan", "Floor plan", site.plans.length],
  ];
  const flip = (layer) => () => {
    if (!layers.delete(layer)) layers.add(layer);
    siteMap.show(layers);
    render();
  };
  return offered.map(
    ([layer, text, exists]) => exists && toggle(text, layers.has(layer), flip(layer), "chip"),
  );
}

function fieldLegend(field) {
  if (!field) return null;
  const [low, high] = field.range.map((value) => h("span.figure", {}, `${value.toFixed(0)} µT`));
  const ramp = h("span.ramp");
  ramp.style.background = `linear-gradient(to right, ${FIELD_RAMP.map((colour) => `rgb(${colour})`)})`;
  return h("div.row", {}, low, ramp, high);
}

function roomList(site, visit) {
  if (!site.rooms.length)
    return h("p.muted", {}, "No room has a name yet. ", h("a", { href: "#edit" }, "Name them"), ".");
  return list(
    site.roomFigures.map(({ name, metres: length, views, accuracy, floors }) => {
      const detail = views && `${views} views${accuracy === null ? "" : `, ${percent(accuracy)} recognized`}`;
      const content = entry(roomLine(site.rooms.indexOf(name)), name, length && metres(length), detail);
      return floors.length ? button(content, () => visit(name), "item") : h("div.item", {}, content);
    }),
  );
}
