// What has happened, by date, person, camera and kind.
import { get } from "./api.js";
import { byId, showOptions } from "./dom.js";
import { showEvents } from "./events.js";
import { action, complain } from "./feedback.js";

const REFRESH_EVERY_MS = 5000;
const form = byId("filters");
let events = [];
let older = null; // the cursor of the next page
let isPaged = false;
let latestAsked = 0;

function midnightOf(date, daysLater) {
  if (!date) return "";
  const midnight = new Date(`${date}T00:00`);
  return midnight.setDate(midnight.getDate() + daysLater) / 1000;
}

async function load(before = "") {
  const { since, until, ...rest } = Object.fromEntries(new FormData(form));
  const query = { ...rest, since_s: midnightOf(since, 0), until_s: midnightOf(until, 1), before };
  const asked = ++latestAsked;
  isPaged = Boolean(before);
  const reply = await get("history", query);
  if (asked !== latestAsked) return; // the filters have changed meanwhile
  events = before ? [...events, ...reply.events] : reply.events;
  older = reply.older;
  byId("history-off").hidden = reply.is_on;
  byId("older").hidden = !older;
  showEvents(byId("entries"), events, load);
}

export async function open({ status }) {
  const cameras = Object.keys(status.cameras).map((name) => [name, name]);
  showOptions(form.elements.camera, [["", "Any"], ...cameras]);
  await load();
  const { people } = await get("people");
  const names = people.map(({ id, details }) => [id, details.display_name]);
  showOptions(form.elements.person, [["", "Anyone"], ...names]);
}

const reload = () => load().catch(complain);
form.onchange = reload;
form.onreset = () => setTimeout(reload); // the fields are cleared after the event
byId("older").onclick = action(() => load(older));
setInterval(() => {
  const isRead = !document.hidden && !byId("tab-history").hidden;
  if (isRead && !isPaged) load().catch(() => {}); // the frame says if gaitwatch is silent
}, REFRESH_EVERY_MS);
