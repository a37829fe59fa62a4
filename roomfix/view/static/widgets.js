// The pieces that the panels share.

import { h } from "./dom.js";
import { COLOURS } from "./map/colours.js";

export const section = (title, ...children) => h("section", {}, h("h2", {}, title), children);

export const muted = (text) => h("p.muted", {}, text);

/** `tone` is good, warn, bad or plain. */
export const card = (tone, title, ...children) =>
  h(`section.card.${tone}`, {}, title && h("strong", {}, title), children);

export const button = (text, onclick, kind = "plain", properties = {}) =>
  h(`button.${kind}`, { type: "button", onclick, ...properties }, text);

export const toggle = (text, pressed, onclick, kind) => button(text, onclick, kind, { ariaPressed: pressed });

export function swatch(colour) {
  const element = h("span.swatch");
  element.style.background = colour;
  return element;
}

/** The content of a list's row. */
export const entry = (colour, text, figure, detail) => [
  swatch(colour),
  h("span.grow", {}, text, detail && h("small", {}, detail)),
  figure && h("span.figure", {}, figure),
];

export const list = (rows) =>
  h(
    "ul.list",
    {},
    rows.map((row) => h("li", {}, row)),
  );

/** Pairs of a name and a value. Those without a value are left out. */
export const facts = (pairs) =>
  h(
    "dl",
    {},
    pairs.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]),
  );

/** A field for a room's name. `submit` gets what was typed. */
export function nameForm(action, submit, { value = "", suggestions = [] } = {}) {
  const options = h(
    "datalist",
    { id: "room-names" },
    suggestions.map((name) => h("option", { value: name })),
  );
  const input = h("input.grow", {
    type: "text",
    value,
    required: true,
    maxLength: 200,
    autocapitalize: "off",
  });
  input.placeholder = input.ariaLabel = "Room name";
  input.setAttribute("list", options.id);
  const onsubmit = (event) => {
    event.preventDefault();
    submit(input.value);
  };
  return h("form.row", { onsubmit }, input, options, h("button.primary", {}, action));
}

/** The nodes' entries on /diagnostics. Their figures change every second, and what is unfolded stays so. */
export function diagnostics(reports, unfolded) {
  return reports.map(({ node, fine, message, values }) => {
    const ontoggle = ({ target }) => (target.open ? unfolded.add(node) : unfolded.delete(node));
    const [state, ...faults] = message.split(" | ");
    const summary = h(
      "summary",
      {},
      swatch(fine ? COLOURS.tracking : COLOURS.coasting),
      h("b", {}, node),
      `: ${state}`,
      faults.map((fault) => h("small", {}, fault)),
    );
    return h("details", { open: unfolded.has(node), ontoggle }, summary, facts(Object.entries(values)));
  });
}
