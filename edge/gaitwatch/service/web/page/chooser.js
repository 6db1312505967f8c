// Asks who someone is: one of the enrolled, or someone new.
import { element, field, showOptions } from "./dom.js";

const NEW = " new"; // no id starts with a space
const folded = (name) => name.trim().normalize().toLowerCase();

export class Chooser {
  constructor(people) {
    this.select = element("select", { required: true, onchange: () => this.showName() });
    this.name = element("input", { maxLength: 100, required: true, autocomplete: "off" });
    this.node = element("div", field("Who", this.select), field("Their name", this.name));
    this.setPeople(people);
  }

  setPeople(people) {
    this.people = people;
    const names = people.map(({ id, details }) => [id, details.display_name]);
    showOptions(this.select, [["", "Choose…"], ...names, [NEW, "Someone new…"]]);
    this.showName();
  }

  showName() {
    this.name.disabled = this.name.parentNode.hidden = this.select.value !== NEW;
  }

  // Their id and the name to show. A second Ana would split one person's passes in two.
  chosen() {
    if (this.select.value !== NEW) {
      return { person: this.select.value, name: this.select.selectedOptions[0].text };
    }
    const name = this.name.value.trim();
    const namesake = this.people.find(({ id, details }) =>
      [id, details.display_name].map(folded).includes(folded(name)),
    );
    if (namesake) {
      const known = namesake.details.display_name;
      throw new Error(`${known} is enrolled already. Choose them, or give another name.`);
    }
    return { person: name, name, isNew: true };
  }
}
