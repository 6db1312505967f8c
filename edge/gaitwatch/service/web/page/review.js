// The passes that wait for a name, and what has been taught. It never changes under the hand.
import { get, post } from "./api.js";
import { Chooser } from "./chooser.js";
import { byId, element, showList, tick } from "./dom.js";
import { action, button, confirmed, tell } from "./feedback.js";
import { playerOf } from "./walk.js";
import { counted, momentOf } from "./words.js";

async function teach(ids, { person, name, consent, isNew }) {
  const { warnings } = await post("review/check", { ids, person });
  const advice = isNew && !consent
    ? "This enrols them. Ask them first, and record their consent under People."
    : "You can undo this.";
  const question = `Teach ${counted(ids.length, "pass")} as ${name}?`;
  const answer = warnings.length ? "Teach anyway" : "Teach";
  if (!(await confirmed(question, [...warnings, advice], answer))) return;
  const reply = await post("review/teach", { ids, person, consent });
  tell(`Taught as ${name}.`, reply.warnings);
  await open();
}

async function discard(ids) {
  const passes = counted(ids.length, "pass");
  if (!(await confirmed(`Discard ${passes}?`, ["This cannot be undone."], "Discard"))) return;
  await post("review/discard", { ids });
  tell(`Discarded ${passes}.`);
  await open();
}

async function undo({ id, name }) {
  const { warnings } = await post("review/undo", { id });
  tell(`Undid what was taught as ${name}.`, warnings);
  await open();
}

function walkOf(pass) {
  const box = element("input", { type: "checkbox", checked: true, value: pass.id });
  const label = element("span", element("time", momentOf(pass.time)), element("div", pass.camera));
  return element("div.walk", { title: pass.detail }, playerOf(pass.id), tick(label, box));
}

function groupOf({ passes, nearest }, people) {
  const chooser = new Chooser(people);
  const walks = element("div.walks", passes.map(walkOf));
  const ticked = () => {
    const ids = [...walks.querySelectorAll(":checked")].map((box) => box.value);
    if (!ids.length) throw new Error("Tick a pass first.");
    return ids;
  };
  const title = passes.length > 1 ? `${passes.length} passes that look like one walker` : "1 pass";
  const hint = nearest && `Nearest, but not a match: ${nearest}.`;
  return element(
    "form.card.group",
    { onsubmit: action(() => teach(ticked(), chooser.chosen())) },
    element("h2", title),
    element("p.dim", passes[0].detail || hint),
    walks,
    chooser.node,
    element(
      "div.buttons",
      element("button.main", "Teach"),
      button("Discard", () => discard(ticked())),
    ),
  );
}

function lessonOf(lesson) {
  const text = `${lesson.name}: ${counted(lesson.passes, "pass")} `;
  const what = element("span", text, element("time.dim", momentOf(lesson.time)));
  return element("li.card.spread", what, button("Undo", () => undo(lesson)));
}

export async function open() {
  const [queue, { people }] = await Promise.all([get("review"), get("people")]);
  const names = people.map(({ id, details }) => [id, details.display_name]);
  const keyOf = (group) => JSON.stringify([group, names]);
  byId("review-off").hidden = queue.is_on;
  byId("review-on").hidden = !queue.is_on;
  showList(byId("groups"), queue.groups, (group) => groupOf(group, people), keyOf);
  showList(byId("lessons"), queue.lessons, lessonOf);
}

byId("look-again").onclick = action(open);
