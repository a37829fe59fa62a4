// Mouse and touch on a map: drag, pinch and wheel move it, and the rest goes to its tool.
//
// A tool may have `tap(point)`, `hover(point)` and `grab(point)`. To take a drag for itself, `grab`
// returns {move(point), drop(point)}, and may add `cancel()`.

const TAP_PX = 6;
const ZOOM_PER_WHEEL_PX = 0.002;

export function followGestures(surface, map) {
  const pointers = new Map();
  let start = null;
  let drag = null;

  function pixelOf(event) {
    const { left, top } = surface.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  }

  /** The middle of the fingers, and how far apart they are. */
  function grip() {
    const [first, second = first] = pointers.values();
    const span = Math.hypot(first[0] - second[0], first[1] - second[1]) || 1;
    return { column: (first[0] + second[0]) / 2, row: (first[1] + second[1]) / 2, span };
  }

  function giveUp() {
    drag?.cancel?.();
    start = drag = null;
  }

  surface.onpointerdown = (event) => {
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pixelOf(event));
    giveUp();
    if (pointers.size === 1 && event.button === 0) start = pixelOf(event);
  };

  surface.onpointermove = (event) => {
    const pixel = pixelOf(event);
    if (!pointers.has(event.pointerId)) return map.tool.hover?.(map.pointAt(...pixel));
    if (start) {
      if (Math.hypot(pixel[0] - start[0], pixel[1] - start[1]) < TAP_PX) return;
      drag = map.tool.grab?.(map.pointAt(...start));
      start = null;
    }
    const before = grip();
    pointers.set(event.pointerId, pixel);
    if (drag) return drag.move(map.pointAt(...pixel));
    const after = grip();
    map.pan(after.column - before.column, after.row - before.row);
    map.zoom(after.span / before.span, after.column, after.row);
  };

  surface.onpointerup = (event) => {
    pointers.delete(event.pointerId);
    const point = map.pointAt(...pixelOf(event));
    if (start) map.tool.tap?.(point);
    drag?.drop(point);
    start = drag = null;
  };

  surface.onpointercancel = (event) => {
    pointers.delete(event.pointerId);
    giveUp();
  };

  const onWheel = (event) => {
    event.preventDefault();
    map.zoom(Math.exp(-event.deltaY * ZOOM_PER_WHEEL_PX), ...pixelOf(event));
  };
  surface.addEventListener("wheel", onWheel, { passive: false });
}
