// Places the map's labels so that none covers another, or a point that matters.
// One that finds no room waits for a closer zoom.

import { h } from "../dom.js";

const GAP_PX = 3;
const CLEARANCE_PX = 13;
const POINT_PX = 9; // the radius of a goal

export class Labels {
  element = h("div");
  #known = new Map();

  /**
   * Each entry is {text, column, row, strong, centred}, and earlier ones choose first.
   * No label covers an entry's point, unless that is `centred`. An entry may lack a text.
   */
  place(entries, width, height) {
    const labels = entries.filter(({ text }) => text);
    const known = new Map(
      labels.map((label) => [keyOf(label), this.#known.get(keyOf(label)) ?? this.#add(label)]),
    );
    for (const [key, { element }] of this.#known) if (!known.has(key)) element.remove();
    this.#known = known;
    // All are measured before any is moved, so that the browser lays the page out once.
    for (const label of known.values())
      label.size ??= [label.element.offsetWidth, label.element.offsetHeight];

    const [taken, points] = [[], entries.filter(({ centred }) => !centred).map(boxAround)];
    for (const label of labels) {
      const { element, size } = known.get(keyOf(label));
      const inView = label.column >= 0 && label.column <= width && label.row >= 0 && label.row <= height;
      const avoided = label.strong ? taken : [...taken, ...points];
      const box =
        inView && choices(label, size, width).find((one) => !avoided.some((other) => overlap(one, other)));
      element.style.visibility = box ? "visible" : "hidden";
      if (box) {
        taken.push(box);
        element.style.translate = `${box.left}px ${box.top}px`;
      }
    }
  }

  #add({ text, strong }) {
    return { element: this.element.appendChild(h(strong ? "span.label.strong" : "span.label", {}, text)) };
  }
}

const keyOf = ({ text, strong }) => `${strong ? "!" : " "}${text}`;

/** On, above or below the point, never beside it, where it would seem to name a neighbour. */
function choices({ column, row, centred }, [width, height], mapWidth) {
  const [across, up] = [width / 3, height / 2 + CLEARANCE_PX];
  const downs = centred ? [0, -up, up] : [-up, up];
  return [0, across, -across].flatMap((right) =>
    downs.map((down) => {
      const left = Math.round(Math.max(0, Math.min(column + right - width / 2, mapWidth - width)));
      const top = Math.round(row + down - height / 2);
      return { left, top, right: left + width + GAP_PX, bottom: top + height + GAP_PX };
    }),
  );
}

const boxAround = ({ column, row }) => ({
  left: column - POINT_PX,
  right: column + POINT_PX,
  top: row - POINT_PX,
  bottom: row + POINT_PX,
});

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
