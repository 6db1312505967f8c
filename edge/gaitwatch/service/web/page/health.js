// What is wrong and what to do about it, and the box's figures.
import { byId, element, prose, showList } from "./dom.js";
import { momentOf } from "./words.js";

function problemOf([subject, problem, remedies]) {
  const causeOf = (cause) => remedies.length > 1 && element("span.dim", prose(`${cause} `));
  const remedyOf = ([cause, action]) => element("p.remedy", causeOf(cause), prose(action));
  return element(
    "div.card",
    element("h2.bad", subject),
    element("p", prose(problem)),
    remedies.length > 0 && element("strong", "What to do"),
    remedies.map(remedyOf),
  );
}

function notesOf(status) {
  const notes = status.unmatched_rules.map(
    (name) => `alert ${name}: it names a person or group that is not enrolled. Check its spelling.`,
  );
  for (const [source, { unmapped_cameras: unmapped }] of Object.entries(status.fusion)) {
    if (unmapped.length) notes.push(`fusion ${source}: cameras not mapped: ${unmapped.join(", ")}`);
  }
  if (!status.armed) notes.push("alerts: disarmed, so none is raised about people");
  if (status.outbox?.damaged) notes.push(`outbox: ${status.outbox.damaged} lost to damage`);
  return notes;
}

function factsOf(status) {
  const { last_error: error, temperature_c: heat, outbox } = status;
  const cameras = Object.entries(status.cameras).map(([name, camera]) => [
    `Camera ${name}`,
    `${camera.state}, ${camera.fps.toFixed(0)} fps; ` +
      `${camera.frames_dropped} frames and ${camera.model_runs_dropped} model runs dropped`,
  ]);
  const fusion = Object.entries(status.fusion).map(([source, { heard, used, ignored }]) => [
    `Fusion ${source}`,
    `${heard} heard, ${used} used, ${ignored} ignored`,
  ]);
  return [
    ...cameras,
    ["People", status.people],
    ["Gallery version", status.gallery_version],
    ["Model runs on", status.provider],
    ["Temperature", heat === null ? null : `${Math.round(heat)} °C`],
    ["Waiting for the broker", outbox && outbox.waiting],
    ["Waiting for review", status.review_waiting],
    ...fusion,
    ["Last error", error && `${momentOf(error.time)}: ${error.message}`],
    ["Release", status.release],
  ].filter(([, value]) => value !== null);
}

export function update({ status, remedies }) {
  const problems = Object.entries(status.problems).map((pair) => [...pair, remedies[pair[0]]]);
  const cells = factsOf(status).flatMap(([name, value]) => [
    ["dt", name],
    ["dd", `${value}`, name],
  ]);
  byId("facts").hidden = false;
  showList(byId("problems"), problems, problemOf);
  showList(byId("notes"), notesOf(status), (note) => element("li.unsure", note));
  showList(byId("facts"), cells, ([tag, text]) => element(tag, text));
}

// What was last heard must not pass for how the box is now.
export function showSilence() {
  const remedy = "Check that the box is on and in reach. On it, run `gaitwatch status`.";
  showList(byId("problems"), [["gaitwatch", "It is not answering.", [["", remedy]]]], problemOf);
  byId("facts").hidden = true;
}
