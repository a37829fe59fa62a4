// The camera's picture. One frame is fetched at a time.

import { address, newestOnly, request } from "./api.js";
import { byId, fill, h } from "./dom.js";

const image = h("img", { alt: "The camera's picture" });
const caption = h("figcaption");
const figure = fill(byId("camera"), image, caption);
let wanted = false;

const load = newestOnly(async ({ bag, stamp, text }) => {
  const earlier = image.src;
  try {
    if (bag !== null) {
      image.src = URL.createObjectURL(await (await request(address("frame", { bag, stamp }))).blob());
      URL.revokeObjectURL(earlier);
    }
    image.hidden = bag === null;
    caption.textContent = text;
  } catch (refusal) {
    image.hidden = true;
    caption.textContent = `${text}: ${refusal.message}`;
  }
  figure.hidden = !wanted;
});

/** With a `bag` of null, only the text is shown. */
export function showFrame(bag, stamp, text) {
  wanted = true;
  load({ bag, stamp, text });
}

export function hideFrame() {
  wanted = false;
  figure.hidden = true;
}
