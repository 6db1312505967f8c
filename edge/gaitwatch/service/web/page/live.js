// The cameras, and the latest events.
import { byId, element, setText, showList } from "./dom.js";
import { Drawing } from "./drawing.js";
import { showEvents } from "./events.js";
import { Picture } from "./picture.js";

const cameras = new WeakMap(); // by their figures
const TONES = { ok: "ok", paused: "dim" };

function absenceOf(state, problem) {
  if (state === "paused") return "Paused: the camera is closed. Home Assistant has its switch.";
  return problem ? `No picture: ${problem}. Health says what to do.` : "Waiting for a picture…";
}

function figureOf(name) {
  const picture = new Picture(name);
  const drawing = new Drawing(picture);
  const caption = element("span.state");
  const heading = element("figcaption.spread", element("h2", name), caption);
  const figure = element("figure", heading, picture.node, drawing.node);
  cameras.set(figure, { name, picture, drawing, caption });
  return figure;
}

const shownCameras = () => [...byId("cameras").children].map((figure) => cameras.get(figure));

export function update({ status, passes, places }) {
  showList(byId("cameras"), Object.keys(status.cameras), figureOf);
  for (const { name, picture, drawing, caption } of shownCameras()) {
    const { state, fps } = status.cameras[name];
    const problem = status.problems[`camera ${name}`];
    setText(caption, state === "ok" ? `ok · ${fps.toFixed(0)} fps` : state);
    caption.className = `state ${TONES[state] ?? "bad"}`;
    picture.isPaused = state === "paused";
    picture.explain(absenceOf(state, problem));
    if (places[name]) drawing.setPlaces(places[name]);
  }
  showEvents(byId("passes"), passes);
}

export function showSilence() {
  for (const { picture, caption } of shownCameras()) {
    setText(caption, "not known");
    caption.className = "state dim";
    picture.isPaused = true;
    picture.explain("No picture: gaitwatch is not answering.");
  }
}
