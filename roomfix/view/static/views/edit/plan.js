// The tool that lays the map on a floor plan: the same two points are marked on both.

import { byId, h } from "../../dom.js";
import { COLOURS } from "../../map/colours.js";
import { nearest } from "../../map/geometry.js";
import { PanZoomMap } from "../../map/map.js";
import { notify } from "../../notice.js";
import { button, muted } from "../../widgets.js";

const LONGEST_SIDE_PX = 3000;

/** Two numbered marks. A further tap moves the nearer one. */
class Marks {
  points = [];

  tap(point) {
    const { points } = this;
    points[points.length < 2 ? points.length : points.indexOf(nearest(points, point))] = point;
  }

  draw(pen) {
    for (const point of this.points) pen.dot(point, 6, { fill: COLOURS.accent, stroke: "white", width: 2 });
  }

  get labels() {
    return this.points.map((point, index) => ({ ...point, text: `${index + 1}`, strong: true }));
  }
}

export function planTool({ siteMap, draft, changed, finish }) {
  const [onMap, onPlan] = [new Marks(), new Marks()];
  const pane = h("div", { id: "plan" }, h("div.map-title", {}, "Tap two points on the plan, far apart."));
  let picture = null;

  async function open({ target }) {
    picture = await readPicture(target.files[0]).catch(() =>
      notify("That file is no PNG or JPEG picture", { bad: true }),
    );
    if (!picture) return;
    // The plan is shown as a map whose unit is a pixel, with rows running down.
    const plan = new PanZoomMap(byId("maps").appendChild(pane), { hasScale: false });
    plan.background = (pen) =>
      pen.image(picture, [
        [1, 0, 0],
        [0, -1, 0],
      ]);
    plan.foreground = (pen) => onPlan.draw(pen);
    plan.labels = () => onPlan.labels;
    plan.everything = () => [
      { x: 0, y: 0 },
      { x: picture.width, y: -picture.height },
    ];
    plan.tool = { points: true, tap: (point) => changed(plan.refresh(onPlan.tap(point))) };
    changed();
  }

  async function place() {
    const edit = {
      kind: "plan",
      floor: siteMap.floor,
      pixels: onPlan.points.map(({ x, y }) => [x, -y]),
      points: onMap.points.map(({ x, y }) => [x, y]),
      picture: picture.toDataURL("image/png").split(",")[1],
    };
    if (await draft.add(edit, picture)) finish();
  }

  return {
    points: true,
    get hint() {
      return picture && "Tap the plan's two points here, in their order.";
    },
    get labels() {
      return onMap.labels;
    },
    tap: (point) => picture && changed(onMap.tap(point)),
    draw: (pen) => onMap.draw(pen),
    close: () => pane.remove(),
    form() {
      if (picture) {
        const disabled = onMap.points.length + onPlan.points.length < 4;
        const text =
          "Doorways and the ends of corridors are easy to find on both. A further tap moves the nearer mark.";
        return [muted(text), button("Lay the map on the plan", place, "primary", { disabled })];
      }
      const file = h("input", { type: "file", accept: "image/png,image/jpeg", hidden: true, onchange: open });
      const hasPlan = draft.site.plans.some(({ floor }) => floor === siteMap.floor);
      return [
        muted("Show a picture of this floor's plan behind the map. The site's coordinates stay as they are."),
        file,
        button("Choose a picture", () => file.click(), "primary"),
        hasPlan &&
          button("Remove the plan", () => draft.add({ kind: "remove_plan", floor: siteMap.floor }), "danger"),
      ];
    },
  };
}

/** Upright and on white, so that the server gets the very pixels that were tapped. */
async function readPicture(file) {
  const bitmap = await createImageBitmap(file);
  const shrink = Math.min(1, LONGEST_SIDE_PX / Math.max(bitmap.width, bitmap.height));
  const canvas = h("canvas", {
    width: Math.ceil(bitmap.width * shrink),
    height: Math.ceil(bitmap.height * shrink),
  });
  const context = Object.assign(canvas.getContext("2d"), {
    fillStyle: "white",
    imageSmoothingQuality: "high",
  });
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  return canvas;
}
