// Numbers and states in words.

export const sentence = (text) =>
  text && text[0].toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");

export const title = (text) => text[0].toUpperCase() + text.slice(1);

export const count = (number, noun) => `${number} ${noun}${number === 1 ? "" : "s"}`;

export const metres = (length) => `${length.toFixed(length < 2 ? 2 : length < 10 ? 1 : 0)} m`;

export const percent = (share) => `${Math.round(100 * share)} %`;

export function clock(seconds) {
  const whole = Math.max(0, Math.floor(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const padded = (number) => String(number).padStart(2, "0");
  return `${hours ? `${hours}:${padded(minutes)}` : minutes}:${padded(whole % 60)}`;
}

export const pose = ({ x, y, yaw }) =>
  `x ${x.toFixed(2)} m, y ${y.toFixed(2)} m, ${Math.round((yaw * 180) / Math.PI)}°`;

export const room = (name, confidence) =>
  name === "unknown" || confidence === null ? name : `${name}, ${percent(confidence)} sure`;

/** For each status, the tone of its card and what it means. */
export const STATUS = {
  tracking: ["good", "The sensors agree with the map."],
  coasting: ["warn", "The pose rests on motion alone."],
  searching: ["plain", "There has been no pose yet."],
  lost: ["bad", "There was a pose, and it no longer holds."],
  silent: ["bad", "Nothing comes from this robot."],
};
