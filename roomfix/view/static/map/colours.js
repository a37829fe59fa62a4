// The map's colours. Those of the panel are in layout.css.

export const COLOURS = {
  ink: "#1b2330",
  accent: "#2457d6",
  tracking: "#17803d",
  coasting: "#e08a00",
  searching: "#98a2b3",
  lost: "#c62828",
  silent: "#c62828",
  hypothesis: "#9c36b5",
  reference: "#1b2330",
  landmark: "#1b233099",
  loop: "#2457d6",
};

/** By the kind of weakness, the gravest last. */
export const weakColour = (kind) => ["#e0b000", "#f07c00", "#d92626", "#7048e8"][kind - 1];

/** The golden angle keeps the hues of any number of rooms apart. -1 is no room. */
const hue = (room) => (205 + 137.5 * room) % 360;
export const roomFill = (room) => (room < 0 ? "#d9dde5" : `hsl(${hue(room)} 60% 89%)`);
export const roomLine = (room) => (room < 0 ? "#98a2b3" : `hsl(${hue(room)} 48% 52%)`);

/** From dark to light, so that it also reads without colour vision. */
export const FIELD_RAMP = [
  [59, 44, 120],
  [48, 110, 160],
  [46, 170, 150],
  [150, 210, 100],
  [252, 235, 120],
];
