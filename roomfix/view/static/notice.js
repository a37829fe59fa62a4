// The two places where the page speaks up: a notice above everything, and a hint on the map.

import { byId, fill, h } from "./dom.js";
import { sentence } from "./format.js";
import { button } from "./widgets.js";

const SHOWN_MS = 6000;
let timer;

/** Good news goes by itself. Bad news stays until it is closed, or until the next notice. */
export function notify(text, { bad = false, action = null } = {}) {
  const close = button("✕", dismiss, "plain", { ariaLabel: "Close" });
  const notice = fill(byId("notice"), h("span", {}, sentence(text)), action, close);
  notice.className = bad ? "bad" : "";
  notice.hidden = false;
  clearTimeout(timer);
  if (!bad) timer = setTimeout(dismiss, SHOWN_MS);
}

export function dismiss() {
  byId("notice").hidden = true;
}

export function hint(text) {
  fill(byId("hint"), text).hidden = !text;
}
