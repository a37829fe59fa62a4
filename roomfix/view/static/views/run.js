// The Run view: scrub through a bag or a result.

import { get, newestOnly, post, repeat } from "../api.js";
import { hideFrame, showFrame } from "../camera.js";
import { fill, h, region } from "../dom.js";
import * as format from "../format.js";
import { COLOURS } from "../map/colours.js";
import { ellipseOf, nearest, pointsOn } from "../map/geometry.js";
import { button, card, entry, facts, list, muted, section, swatch } from "../widgets.js";
import { Timeline } from "./timeline.js";

const POLL_MS = 700;
const MOST_LISTED = 30;
const LAYERS = new Set(["rooms", "plan"]);
let chosen = null;

export function runView(page, signal) {
  const { siteMap, panel, recordings } = page;
  siteMap.show(LAYERS);
  if (!recordings.length) {
    const command = h("code", {}, "roomfix view SITE my_bag my_results");
    fill(
      panel,
      card("plain", "No run was given", h("p", {}, "Name bags or results when you start this page:")),
      command,
    );
    return;
  }
  chosen ??= Math.max(
    0,
    recordings.findIndex(({ name }) => !siteMap.site.recordings.includes(name)),
  );
  const options = recordings.map(({ label, isBag }, value) =>
    h("option", { value }, `${label} (${isBag ? "bag" : "result"})`),
  );
  const choice = h("select", { ariaLabel: "Run", onchange: open }, options);
  choice.value = chosen;
  let visit = new AbortController();

  function open() {
    chosen = Number(choice.value);
    visit.abort();
    visit = new AbortController();
    const details = h("div.contents");
    fill(panel, choice, details);
    showRun({ ...page, panel: details }, chosen, visit.signal);
  }

  signal.addEventListener("abort", () => visit.abort());
  open();
}

async function showRun({ map, siteMap, panel, dock, recordings }, recording, signal) {
  const { name, isBag } = recordings[recording];
  let run = null;
  let moment = null;
  let frameStamp = null;
  const now = region((shown) => momentCard(shown, isBag));
  const whole = h("div.contents", {}, muted(isBag ? "Replaying the bag…" : "Reading the files…"));

  const showMoment = newestOnly(async (stamp) => {
    const answer = await get("run/moment", { recording, stamp });
    if (signal.aborted) return;
    now.show((moment = answer));
    if (run.bag !== null && stamp !== frameStamp)
      showFrame(run.bag, (frameStamp = stamp), `${name} at ${format.clock(stamp - run.start)}`);
    const likeliest = moment.fix ?? moment.truth;
    if (likeliest) siteMap.showFloor(likeliest.floor);
    if (likeliest) map.reveal(likeliest);
    map.refresh();
  });
  const timeline = new Timeline(showMoment, signal);

  hideFrame();
  fill(dock);
  fill(panel, now, whole);
  map.foreground = (pen) => run && draw(pen, run, moment, siteMap.floor);
  map.labels = () => [...(moment?.fix?.floor === siteMap.floor ? [moment.fix] : []), ...siteMap.labels];
  map.tool = {
    tap(point) {
      const hit = run && nearest(pointsOn(run.path, siteMap.floor), point, map.reach);
      if (hit) timeline.seek(run.stamps[hit.index]);
    },
  };
  map.refresh();

  await post("run/open", { recording });
  await repeat(signal, POLL_MS, async () => {
    const answer = await get("run/overview", { recording });
    if (signal.aborted) return false;
    if (answer.spans.length) {
      run = { ...answer, start: answer.spans[0].start, end: answer.spans.at(-1).end };
      if (!dock.hasChildNodes()) fill(dock, timeline.element);
      timeline.show(run);
    }
    const notes = answer.notes.map((note) => card("warn", "", h("p", {}, format.sentence(note))));
    if (run || !answer.loading)
      fill(whole, notes, run && overview(run, isBag, (stamp) => timeline.seek(stamp)));
    return answer.loading;
  });
}

function draw(pen, run, moment, floor) {
  const here = (pose) => pose?.floor === floor;
  pen.path(run.path, floor, (coasts) => (coasts ? COLOURS.coasting : COLOURS.tracking), 2.5);
  if (run.reference) pen.path(run.reference.path, floor, () => COLOURS.reference, 0.7);
  for (const hypothesis of moment?.hypotheses.filter(here).reverse() ?? []) {
    pen.arrow(hypothesis, 6 + 4 * hypothesis.weight, { fill: COLOURS.hypothesis, stroke: "white" });
  }
  if (here(moment?.truth)) pen.arrow(moment.truth, 15, { stroke: COLOURS.reference, width: 1.5 });
  if (here(moment?.fix)) pen.robot(moment.fix, COLOURS.accent);
}

function momentCard({ status, cause, room, confidence, fix, hypotheses, error }, isBag) {
  const [tone, meaning] = format.STATUS[status];
  const unexplained = fix
    ? "A result does not tell tracking from coasting."
    : "A result does not say why. Open the bag to see that.";
  const spread = fix && ellipseOf(fix.covariance).major;
  return [
    card(
      tone,
      isBag ? format.title(status) : fix ? "Has a pose" : "No pose",
      h("p", {}, isBag ? format.sentence(cause) || meaning : unexplained),
    ),
    facts([
      ["Room", format.room(room, confidence)],
      ["Pose", fix ? format.pose(fix) : "none"],
      ["95 % ellipse", spread ? `within ${format.metres(spread)}` : "none"],
      [
        "Error",
        error !== undefined && (error !== null ? format.metres(error) : fix ? "on another floor" : "no pose"),
      ],
      ["Hypotheses", isBag && hypothesesText(hypotheses)],
    ]),
  ];
}

function hypothesesText(hypotheses) {
  if (!hypotheses.length) return "none";
  return `${hypotheses.length} shown, the best at ${format.percent(hypotheses[0].weight)}`;
}

function overview({ spans, start, end, loading, reference }, isBag, seek) {
  const lasting = (some) => some.reduce((sum, span) => sum + span.end - span.start, 0);
  const key = (colour, text) => h("span.chip", {}, swatch(colour), text);
  const shares = Object.keys(format.STATUS).map((status) => {
    const share = lasting(spans.filter((span) => span.status === status)) / (end - start);
    const name = status === "tracking" && !isBag ? "with a pose" : status;
    return share > 0.005 && key(COLOURS[status], `${name} ${format.percent(share)}`);
  });
  // Every run searches until its first readings have come, which is no news.
  const gaps = spans.filter(
    (span) => span.status === "lost" || (span.status === "searching" && lasting([span]) > 0.5),
  );
  const longest = gaps.sort((a, b) => lasting([b]) - lasting([a])).slice(0, MOST_LISTED);
  const rows = longest
    .sort((a, b) => a.start - b.start)
    .map((span) => {
      const text = `${format.title(span.status)} at ${format.clock(span.start - start)}`;
      const content = entry(
        COLOURS[span.status],
        text,
        `${lasting([span]).toFixed(1)} s`,
        format.sentence(span.cause),
      );
      return button(content, () => seek((span.start + span.end) / 2), "item");
    });
  const comparison = reference?.mean ? `The mean error is ${format.metres(reference.mean)}.` : "";
  return [
    section(
      loading ? "The run so far" : "The whole run",
      h("div.legend", {}, shares),
      muted(
        loading
          ? "Still replaying…"
          : reference
            ? comparison
            : "It has no reference, so its error is unknown.",
      ),
    ),
    rows.length && section("Without a pose", list(rows)),
    section(
      "On the map",
      h(
        "div.legend",
        {},
        key(COLOURS.accent, "pose"),
        isBag && key(COLOURS.hypothesis, "hypotheses"),
        reference && key(COLOURS.reference, "reference"),
      ),
    ),
  ];
}
