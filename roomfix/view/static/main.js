// Starts the page, and switches between the views.
//
// A view is a function that gets the page and a signal, fills the panel, and says what the map shows.
// The signal is aborted when the user leaves the view.

import { get, Refusal } from "./api.js";
import { hideFrame } from "./camera.js";
import { byId, fill, h } from "./dom.js";
import { PanZoomMap } from "./map/map.js";
import { dismiss, hint, notify } from "./notice.js";
import { SiteMap } from "./site-map.js";
import { editView } from "./views/edit.js";
import { liveView } from "./views/live.js";
import { runView } from "./views/run.js";
import { siteView } from "./views/site.js";
import { surveyingView } from "./views/surveying.js";

addEventListener("unhandledrejection", (event) => {
  notify(event.reason.message, { bad: true });
  if (event.reason instanceof Refusal) event.preventDefault();
});

export const map = new PanZoomMap(byId("map"));
const siteMap = new SiteMap(map);
const given = await get("given");
const views = { "#surveying": surveyingView };
if (given.hasSite) {
  Object.assign(views, { "#site": siteView, "#edit": editView, "#run": runView, "#live": liveView });
  await siteMap.load();
}
let visit = new AbortController();

function openView() {
  const name = location.hash in views ? location.hash : given.hasSite ? "#site" : "#surveying";
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !(link.hash in views);
    link.ariaCurrent = link.hash === name ? "page" : null;
  }
  const hasMap = name === "#surveying" || siteMap.site.floors.length > 0;
  [byId("map").hidden, byId("no-map").hidden] = [!hasMap, hasMap];
  visit.abort();
  visit = new AbortController();
  Object.assign(map, { foreground() {}, labels: () => siteMap.labels, tool: {} });
  siteMap.onchange = () => {};
  hideFrame();
  dismiss();
  hint("");
  // Each visit has elements of its own, so that a late answer cannot write into the next view.
  const [panel, dock] = [h("div.contents"), h("div.dock")];
  fill(byId("panel"), panel).scrollTop = 0;
  fill(byId("dock"), dock);
  views[name]({ map, siteMap, panel, dock, recordings: given.recordings }, visit.signal);
}

addEventListener("hashchange", openView);
openView();
