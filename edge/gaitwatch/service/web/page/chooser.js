// Asks who someone is: one of the enrolled, or someone new. And how they agreed, if need be.
import { element, field, showOptions } from "./dom.js";

const NEW = " new"; // no id starts with a space
const folded = (name) => name.trim().normalize().toLowerCase();

export class Chooser {
  constructor(people) {
    this.select = element("select", { required: true, onchange: () => this.choose() });
    this.name = element("input", { maxLength: 100, required: true, autocomplete: "off" });
    this.consent = element("input", { maxLength: 500, autocomplete: "off" });
    this.node = element(
      "div",
      field("Who", this.select),
      field("Their name", this.name),
      field("How they agreed", this.consent),
    );
    this.setPeople(people);
  }

  setPeople(people) {
    this.people = people;
    const names = people.map(({ id, details }) => [id, details.display_name]);
    showOptions(this.select, [["", "Choose…"], ...names, [NEW, "Someone new…"]]);
    this.showName();
  }

  // What was typed is one person's consent, and must not pass to the next.
  choose() {
    this.consent.value = "";
    this.showName();
  }

  showName() {
    this.name.disabled = this.name.parentNode.hidden = this.select.value !== NEW;
    const known = this.people.find(({ id }) => id === this.select.value);
    const hasAgreed = Boolean(known?.from_host || known?.details.consent);
    this.consent.parentNode.hidden = !this.select.value || hasAgreed;
  }

  // Their id and the name to show. A second Ana would split one person's passes in two.
  chosen() {
    const consent = this.consent.parentNode.hidden ? null : this.consent.value;
    if (this.select.value !== NEW) {
      return { person: this.select.value, name: this.select.selectedOptions[0].text, consent };
    }
    const name = this.name.value.trim();
    const namesake = this.people.find(({ id, details }) =>
      [id, details.display_name].map(folded).includes(folded(name)),
    );
    if (namesake) {
      const known = namesake.details.display_name;
      throw new Error(`${known} is enrolled already. Choose them, or give another name.`);
    }
    return { person: name, name, consent, isNew: true };
  }
}
