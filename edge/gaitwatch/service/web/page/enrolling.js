// Live enrolment. The daemon holds the sitting, so a phone may sleep while its owner walks.
import { get, post } from "./api.js";
import { Chooser } from "./chooser.js";
import { byId, element, prose, setText, showList, showOptions } from "./dom.js";
import { action, tell } from "./feedback.js";
import { Picture } from "./picture.js";
import { counted, timeOf } from "./words.js";

const PROGRESS_EVERY_MS = 1000;
const LINES_SHOWN = 3;
const form = byId("enrol");
const chooser = new Chooser([]);
let sitting = null;
let afterSaving = null;

function verdictOf({ cycles, times, person }) {
  const when = times.map((time) => (time ? timeOf(time) : "an unknown time")).join(", ");
  return `${counted(cycles, "cycle")}, from the passes at ${when}. Were they all ${person}?`;
}

function show(reply) {
  sitting = reply.sitting;
  const stage = sitting?.stage;
  const panel = byId("sitting");
  form.hidden = Boolean(sitting);
  panel.hidden = !sitting;
  const watched = stage === "walking" ? [sitting.camera] : [];
  showList(byId("sitting-view"), watched, (camera) => new Picture(camera).node);
  if (!sitting) return;
  setText(panel.querySelector("h2"), `Enrolling ${sitting.person}`);
  Object.assign(panel.querySelector("progress"), { max: sitting.wanted, value: sitting.cycles });
  showList(byId("said"), sitting.said.slice(-LINES_SHOWN), (line) => element("li", prose(line)));
  setText(byId("verdict"), stage === "ready" ? verdictOf(sitting) : "");
  byId("said").hidden = stage === "ready";
  byId("save-sitting").hidden = stage !== "ready";
  byId("stop-sitting").hidden = stage !== "walking" || !sitting.times.length;
}

export const setPeople = (people) => chooser.setPeople(people);

export async function open(cameras, reloadPeople) {
  afterSaving = reloadPeople;
  showOptions(form.elements.camera, cameras.map((name) => [name, name]));
  show(await get("enrolment"));
}

const step = (name) => post(`enrolment/${name}`, { id: sitting.id });

byId("enrol-who").append(chooser.node);
form.onsubmit = action(async () => {
  const { camera, force } = form.elements;
  const { person, consent } = chooser.chosen();
  const asked = { person, consent, camera: camera.value, force: force.checked };
  show(await post("enrolment/start", asked));
});
byId("stop-sitting").onclick = action(async () => show(await step("stop")));
byId("cancel-sitting").onclick = action(async () => show(await step("cancel")));
byId("save-sitting").onclick = action(async () => {
  const { said, warnings } = await step("save");
  tell(said, warnings);
  form.reset();
  show({ sitting: null });
  await afterSaving();
});
setInterval(() => {
  if (!sitting || document.hidden || byId("tab-people").hidden) return;
  get("enrolment").then(show, () => {}); // the frame says if gaitwatch is silent
}, PROGRESS_EVERY_MS);
