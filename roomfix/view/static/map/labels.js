// Places the map's labels so that none overlaps another. One that finds no room waits for a closer zoom.

import { h } from "../dom.js";

const GAP_PX = 3;
const CLEARANCE_PX = 13;

export class Labels {
  element = h("div");
  #known = new Map();

  /** Each label is {text, column, row, strong}. Earlier ones get the first choice. */
  place(labels, width, height) {
    const known = new Map(
      labels.map((label) => [keyOf(label), this.#known.get(keyOf(label)) ?? this.#add(label)]),
    );
    for (const [key, { element }] of this.#known) if (!known.has(key)) element.remove();
    this.#known = known;
    // All are measured before any is moved, so that the browser lays the page out once.
    for (const label of known.values())
      label.size ??= [label.element.offsetWidth, label.element.offsetHeight];

    const taken = [];
    for (const label of labels) {
      const { element, size } = known.get(keyOf(label));
      const inView = label.column >= 0 && label.column <= width && label.row >= 0 && label.row <= height;
      const box =
        inView && choices(label, size, width).find((one) => !taken.some((other) => overlap(one, other)));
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

/** Above or below the point, never beside it, where it would seem to name a neighbour. */
function choices({ column, row }, [width, height], mapWidth) {
  const [across, up] = [width / 3, height / 2 + CLEARANCE_PX];
  return [0, across, -across]
    .flatMap((right) => [
      [right, -up],
      [right, up],
    ])
    .map(([right, down]) => {
      const left = Math.round(Math.max(0, Math.min(column + right - width / 2, mapWidth - width)));
      const top = Math.round(row + down - height / 2);
      return { left, top, right: left + width + GAP_PX, bottom: top + height + GAP_PX };
    });
}

const overlap = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
