// A list of passes, falls and alerts in plain words, under their days.
import { post } from "./api.js";
import { element, prose, showList } from "./dom.js";
import { button, confirmed, tell } from "./feedback.js";
import { dayOf, timeOf } from "./words.js";

// The bar is a fixed span of scores around the one that a name needs, so that bars compare.
const SCORES_BELOW = 12;
const SCORES_ABOVE = 6;
const WAYS = { in: "going in", out: "going out" };

function scaleOf({ score, match_score: needed }) {
  if (!Number.isFinite(score) || !Number.isFinite(needed)) return null;
  const share = (value) => (value - needed + SCORES_BELOW) / (SCORES_BELOW + SCORES_ABOVE);
  const bar = element("div.score");
  bar.style.width = `${100 * Math.min(1, Math.max(0.01, share(score)))}%`;
  const mark = element("span.needed", `a name: ${needed.toFixed(1)}`);
  mark.style.left = `${100 * share(needed)}%`;
  return element("div.scale", { ariaHidden: "true" }, bar, mark);
}

async function markWrong(event, afterwards) {
  const lines = ["The pass goes to Review, where you can say who it was."];
  if (!(await confirmed("Was this someone else?", lines, "Mark as wrong"))) return;
  const { warnings } = await post("review/wrong", { id: event.id });
  tell("Marked as wrong. It is now in Review.", warnings);
  await afterwards();
}

function rowOf(event, afterChange) {
  const place = [event.camera, ...event.zones, WAYS[event.direction]];
  return element(
    `li.card.event.${event.kind}`,
    element(
      "div.spread",
      element("strong", event.headline),
      element("time.dim", { dateTime: event.time }, timeOf(event.time)),
    ),
    element("p.dim", place.filter(Boolean).join(" · ")),
    event.detail && element("p", event.detail),
    scaleOf(event),
    event.advice && element("p.dim", prose(event.advice)),
    event.can_mark && button("Wrong person", () => markWrong(event, afterChange)),
  );
}

export function showEvents(list, events, afterChange) {
  const items = events.flatMap((event, place) => {
    const day = dayOf(event.time);
    return place && day === dayOf(events[place - 1].time) ? [event] : [day, event];
  });
  const build = (item) => (item.id ? rowOf(item, afterChange) : element("li.day", item));
  showList(list, items, build);
}
