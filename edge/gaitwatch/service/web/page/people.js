// Who is enrolled: their details, consent, expiry and removal.
import { get, post } from "./api.js";
import { byId, element, field, showList, tick } from "./dom.js";
import * as enrolling from "./enrolling.js";
import { action, button, confirmed, tell } from "./feedback.js";
import { counted } from "./words.js";

const SOON_DAYS = 14;
const FIELDS = {
  display_name: ["Name", "text"],
  groups: ["Groups, with commas", "text"],
  consent: ["How they agreed", "text"],
  consent_date: ["When they agreed", "date"],
  expires: ["Erase after", "date"],
};
const CHOICES = {
  gait_notices: "Report changes in how they walk",
};

function textOf(input) {
  if (input.type === "checkbox") return input.checked ? "yes" : "no";
  return input.value;
}

function formOf({ id, details, passes }) {
  const fields = Object.entries(FIELDS).map(([name, [label, type]]) => {
    const value = [details[name] ?? ""].flat().join(", ");
    return field(label, element("input", { name, type, value }));
  });
  const choices = Object.entries(CHOICES).map(([name, label]) =>
    tick(label, element("input", { name, type: "checkbox", checked: details[name] })),
  );
  const erase = () => remove(id, details.display_name, passes);
  const form = element(
    "form",
    element("div.fields", fields),
    choices,
    element("div.buttons", element("button.main", "Save"), button("Remove", erase, "button.bad")),
  );
  // Only what was edited is sent, so a new consent is dated today, and no other change is undone.
  const inputs = [...form.querySelectorAll("input")];
  const before = inputs.map(textOf);
  const edited = () => inputs.filter((input, place) => textOf(input) !== before[place]);
  form.onsubmit = action(() => save(id, edited()));
  return form;
}

async function save(person, inputs) {
  const details = Object.fromEntries(inputs.map((input) => [input.name, textOf(input)]));
  const { warnings } = await post("people/set", { person, details });
  tell("Saved.", warnings);
  await load();
}

async function remove(person, name, passes) {
  const lines = [`This erases ${counted(passes, "pass")} and their history. It cannot be undone.`];
  if (!(await confirmed(`Erase ${name}?`, lines, "Erase"))) return;
  const { warnings } = await post("people/remove", { person });
  tell("Erased.", warnings);
  await load();
}

function cardOf(person) {
  const { details, passes, days_left: daysLeft, from_host: isHosts } = person;
  const consent = details.consent
    ? element("span.dim", `agreed ${details.consent_date ?? ""}`)
    : element("span.unsure", "no consent recorded");
  const tone = daysLeft < SOON_DAYS ? "unsure" : "dim";
  const facts = [
    element("span.dim", counted(passes, "pass")),
    isHosts ? element("span.dim", "from the host") : consent,
    person.not_named && element("span.unsure", `not named: ${person.not_named}`),
    details.expires && element(`span.${tone}`, `erased after ${details.expires}`),
  ];
  const summary = element(
    "summary",
    element("strong", details.display_name),
    element("div", facts.filter(Boolean).flatMap((fact) => [" · ", fact]).slice(1)),
  );
  const body = isHosts ? element("p", "Change or remove them on the host.") : formOf(person);
  return element("details.card.person", summary, body);
}

async function load() {
  const { people } = await get("people");
  showList(byId("cards"), people, cardOf);
  enrolling.setPeople(people);
}

export async function open({ status }) {
  await Promise.all([load(), enrolling.open(Object.keys(status.cameras), load)]);
}
