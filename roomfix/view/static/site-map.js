// A site on the map: the floor that is shown, and the layers that are switched on.

import { address, get, request } from "./api.js";
import { byId, fill } from "./dom.js";
import { COLOURS, FIELD_RAMP } from "./map/colours.js";
import { pointsOf, pointsOn } from "./map/geometry.js";
import { drawGoal, drawPath, drawRooms, drawWeakStretches, roomLabels } from "./map/shapes.js";
import { toggle } from "./widgets.js";

export class SiteMap {
  /** As saved. */
  site = null;
  /** As drawn, which may include unsaved edits. */
  shown = null;
  floor = 0;
  /** The path's points on this floor. */
  points = [];
  labels = [];
  /** Called when the floor changes, or a layer has arrived. */
  onchange = () => {};

  #layers = new Set();
  #loaded = new Map();

  constructor(map) {
    this.map = map;
  }

  async load() {
    this.site = await get("site");
    this.floor = Math.min(this.floor, Math.max(this.site.floors.length - 1, 0));
    this.#loaded.clear();
    byId("site-name").textContent = this.site.name;
    document.title = `${this.site.name} · roomfix`;
  }

  /** Takes the map's background. `layers` is a set of names. */
  show(layers, shown = this.site) {
    this.#layers = layers;
    this.shown = shown;
    this.points = pointsOn(shown.path, this.floor);
    const goals = layers.has("goals") ? this.goals : [];
    this.labels = layers.has("rooms") ? roomLabels(this.points, shown.rooms, goals) : [];
    Object.assign(this.map, { background: (pen) => this.#draw(pen), everything: () => this.points });
    const floors = shown.floors.map((height, floor) =>
      toggle(`Floor at ${height} m`, floor === this.floor, () => this.showFloor(floor)),
    );
    fill(byId("floors"), floors.length > 1 && floors);
    if (this.map.isFitted) this.map.fit();
    this.map.repaint();
  }

  showFloor(floor) {
    if (floor === this.floor) return;
    this.floor = floor;
    this.show(this.#layers, this.shown);
    this.onchange();
  }

  /** Zooms to points, which may lie on another floor. */
  visit(floor, points) {
    this.showFloor(floor);
    this.map.fit(points, 10);
  }

  get goals() {
    return this.shown.goals.filter((goal) => goal.floor === this.floor);
  }

  /** Undefined until it has arrived. */
  get field() {
    return this.#fetched("field", async (query) => fieldPicture(await get("site/field", query)));
  }

  #draw(pen) {
    const { floor, shown } = this;
    const on = (layer) => this.#layers.has(layer);
    const plan = on("plan") && shown.plans.find((each) => each.floor === floor);
    const picture = plan && (plan.picture ?? this.#fetched("plan", planPicture));
    if (on("rooms") && !on("field")) drawRooms(pen, shown.path, floor);
    if (on("field") && this.field) pen.image(this.field.canvas, this.field.transform, 0.85);
    if (picture) {
      // Its white lets the rooms through, and its walls lie on top of them.
      pen.context.globalCompositeOperation = "darken";
      pen.image(picture, plan.transform, 0.6);
      pen.context.globalCompositeOperation = "source-over";
    }
    if (on("landmarks")) {
      const landmarks = this.#fetched("landmarks", async (query) =>
        pointsOf(await get("site/landmarks", query)),
      );
      pen.specks(landmarks ?? [], 2, COLOURS.landmark);
    }
    if (on("path") && on("field")) pen.path(shown.path, floor, () => "#ffffffcc", 1);
    else if (on("path")) drawPath(pen, shown.path, floor);
    if (on("weak")) drawWeakStretches(pen, shown.weak, floor);
    if (on("goals")) for (const goal of this.goals) drawGoal(pen, goal);
  }

  /** A layer of this floor, which is asked for when it is first needed. */
  #fetched(layer, fetchLayer) {
    const key = `${layer} ${this.floor}`;
    if (!this.#loaded.has(key)) {
      this.#loaded.set(key, undefined);
      fetchLayer({ floor: this.floor }).then((content) => {
        this.#loaded.set(key, content);
        this.map.repaint();
        this.onchange();
      });
    }
    return this.#loaded.get(key);
  }
}

const planPicture = async (query) =>
  createImageBitmap(await (await request(address("site/plan", query))).blob());

function fieldPicture(field) {
  if (!field) return null;
  const {
    levels,
    range,
    shape: [height, width],
    extent: [left, right, bottom, top],
  } = field;
  const colours = Array.from({ length: 256 }, (_, level) => {
    const place = (level / 256) * (FIELD_RAMP.length - 1);
    const [low, high] = FIELD_RAMP.slice(Math.floor(place));
    return [...low.map((value, channel) => value + (high[channel] - value) * (place % 1)), level ? 255 : 0];
  });
  const [bytes, image] = [atob(levels), new ImageData(width, height)];
  for (let cell = 0; cell < bytes.length; cell++) image.data.set(colours[bytes.charCodeAt(cell)], 4 * cell);
  const canvas = Object.assign(document.createElement("canvas"), { width, height });
  canvas.getContext("2d").putImageData(image, 0, 0);
  return {
    canvas,
    range,
    transform: [
      [(right - left) / width, 0, left],
      [0, (top - bottom) / height, bottom],
    ],
  };
}
