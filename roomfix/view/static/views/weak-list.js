// The list of stretches that need another pass, which is also the legend of their colours.

import { count, metres, title } from "../format.js";
import { weakColour } from "../map/colours.js";
import { pointsOf } from "../map/geometry.js";
import { button, entry, list } from "../widgets.js";

/** A row for each kind. Each click on it visits the next of its stretches, the longest first. */
export function weakList(stretches, visit) {
  const kinds = [...new Set(stretches.map(({ kind }) => kind))];
  return list(
    kinds.map((kind) => {
      const own = stretches.filter((stretch) => stretch.kind === kind);
      const total = own.reduce((sum, { length }) => sum + length, 0);
      let clicks = 0;
      const visitNext = () => {
        const { floor, xy } = own[clicks++ % own.length];
        visit(floor, pointsOf(xy));
      };
      return button(
        entry(weakColour(kind), title(own[0].reason), metres(total), `In ${count(own.length, "place")}`),
        visitNext,
        "item",
      );
    }),
  );
}
