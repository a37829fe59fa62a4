// The Edit view: a tool at a time, the camera's picture along the path, and saving.

import { get, newestOnly } from "../api.js";
import { showFrame } from "../camera.js";
import { fill, h } from "../dom.js";
import { clock, count } from "../format.js";
import { COLOURS } from "../map/colours.js";
import { nearest } from "../map/geometry.js";
import { hint } from "../notice.js";
import { button, muted, section, toggle } from "../widgets.js";
import { Draft } from "./edit/draft.js";
import { areaTool, stretchTool } from "./edit/naming.js";
import { planTool } from "./edit/plan.js";
import { roomsTool } from "./edit/rooms.js";

const TOOLS = { Rooms: roomsTool, Area: areaTool, Stretch: stretchTool, "Floor plan": planTool };
const LAYERS = new Set(["path", "rooms", "goals", "plan"]);
let draft = null;

export function editView({ map, siteMap, panel }, signal) {
  draft ??= new Draft(siteMap);
  const editing = { map, siteMap, draft, changed: render, use, finish: () => choose("Rooms") };
  const form = h("section");
  let [toolName, tool, pointed] = ["", {}, null];

  function choose(name) {
    toolName = name;
    use(TOOLS[name](editing));
  }

  function use(next) {
    tool.close?.();
    tool = next;
    const tap = (point) => {
      pointAt(point);
      tool.tap(point);
    };
    map.tool = { points: tool.points, grab: tool.grab, hover: pointAt, tap };
    render();
  }

  const showPicture = newestOnly(async ({ index }) => {
    const { recording, seconds, stamp, bag } = await get("site/moment", { point: index });
    const text = `${recording} at ${clock(seconds)}`;
    if (!signal.aborted)
      showFrame(
        bag,
        stamp,
        bag === null ? `${text}. For its pictures, give that bag to roomfix view.` : text,
      );
  });

  function pointAt(point) {
    const hit = nearest(siteMap.points, point, map.reach);
    if (!hit || hit.index === pointed?.index) return;
    pointed = hit;
    showPicture(hit);
    map.refresh();
  }

  function render() {
    if (signal.aborted) return;
    const tools = Object.keys(TOOLS).map((name) => toggle(name, name === toolName, () => choose(name)));
    const changes = draft.site.changes.length && section("Not saved yet", draft.site.changes.map(muted));
    fill(
      panel,
      draft.site.floors.length && h("div.segmented", {}, tools),
      fill(form, tool.form()),
      changes,
      saveBar(),
    );
    form.inert = Boolean(draft.busy);
    // On a phone, the keyboard would cover the map while corners are still being tapped.
    if (tool.points && matchMedia("(pointer: fine)").matches) form.querySelector("input[type=text]")?.focus();
    form.querySelector(".actions")?.scrollIntoView({ block: "nearest" });
    hint(tool.hint);
    map.refresh();
  }

  function saveBar() {
    const { edits, busy, site } = draft;
    const act = (text, work, kind, enabled = true) =>
      button(text, work, kind, { disabled: Boolean(busy) || !enabled });
    // Without edits there may still be changes: those that mend a site.yaml which was spoilt by hand.
    const unsaved = edits.length || site.changes.length;
    const buttons = unsaved
      ? [
          act("Undo", () => draft.dropLast()),
          act("Discard", () => draft.discard()),
          act("Save", () => draft.save(), "primary"),
        ]
      : [act("Undo the last save", () => draft.undoSave(), "plain", site.canUndo)];
    return h(
      "div.row.savebar",
      {},
      h("span.grow.muted", {}, busy || (unsaved ? count(unsaved, "edit") : "All is saved")),
      buttons,
    );
  }

  map.foreground = (pen) => {
    tool.draw(pen);
    if (pointed) pen.dot(pointed, 4.5, { fill: COLOURS.ink, stroke: "white", width: 2 });
  };
  map.labels = () => [...(tool.labels ?? []), ...siteMap.labels];
  draft.onchange = () => {
    if (!signal.aborted) siteMap.show(LAYERS, draft.site);
    render();
  };
  let floor = siteMap.floor;
  siteMap.onchange = () => {
    if (floor === siteMap.floor) return;
    [floor, pointed] = [siteMap.floor, null];
    choose(toolName);
  };
  signal.addEventListener("abort", () => tool.close?.());
  siteMap.show(LAYERS, draft.site);
  choose(draft.site.rooms.length || !draft.site.floors.length ? "Rooms" : "Area");
}
