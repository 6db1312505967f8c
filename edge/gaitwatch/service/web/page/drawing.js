// Draws zones, ignored areas, a line and floor marks on a picture, and gives their TOML.
import { post } from "./api.js";
import { element, field, showOptions } from "./dom.js";
import { button, complain, tell } from "./feedback.js";
import { KINDS, placesOf, shapesOf } from "./shapes.js";

const FEET = "Someone is where their feet are, so draw on the ground that they walk on.";
const DECIMALS = 3;

export class Drawing {
  constructor(picture) {
    this.picture = picture;
    this.shapes = [];
    this.points = []; // of the shape in hand
    this.kind = element("select", { onchange: () => this.setPoints([]) });
    showOptions(this.kind, Object.entries(KINDS).map(([kind, { title }]) => [kind, title]));
    this.name = element("input", { maxLength: 64, oninput: () => this.draw() });
    this.hint = element("p");
    this.metres = element("div");
    this.list = element("ol.shapes");
    this.toml = element("pre.toml");
    this.node = element("details", { ontoggle: () => this.toggle() }, this.controls());
    picture.node.addEventListener("click", (click) => this.addPoint(click));
  }

  controls() {
    const paste = [
      "Put these lines under this camera’s ",
      element("code", "[cameras.…]"),
      " heading in the settings file, in place of any like them, and reload gaitwatch.",
    ];
    return [
      element("summary", "Draw zones, a line or floor marks"),
      element("div.fields", field("Draw", this.kind), field("Zone’s name", this.name)),
      this.hint,
      element("p.dim", FEET),
      this.metres,
      element(
        "div.buttons",
        button("Finish shape", () => this.finish(), "button.main"),
        button("Undo point", () => this.setPoints(this.points.slice(0, -1))),
        button("Clear points", () => this.setPoints([])),
      ),
      this.list,
      element("p.dim", paste),
      this.toml,
      button("Copy", () => this.copy()),
    ];
  }

  // The places in the settings, which a drawing starts from.
  setPlaces(places) {
    const key = JSON.stringify(places);
    if (key === this.placesKey) return;
    this.placesKey = key;
    this.configured = shapesOf(places);
    this.shapes = this.configured;
    this.toggle();
  }

  toggle() {
    this.picture.node.parentNode.classList.toggle("drawing", this.node.open);
    this.setPoints(this.points);
    if (this.node.open) this.setShapes(this.shapes).catch(complain);
  }

  addPoint(click) {
    if (!this.node.open || this.picture.image.hidden) return;
    if (this.points.length === KINDS[this.kind.value].most) return;
    const { x, y, width, height } = this.picture.node.getBoundingClientRect();
    const shares = [(click.clientX - x) / width, (click.clientY - y) / height];
    const point = shares.map((share) => +Math.min(1, Math.max(0, share)).toFixed(DECIMALS));
    this.setPoints([...this.points, point]);
  }

  setPoints(points) {
    const kind = this.kind.value;
    this.points = points;
    this.hint.textContent = KINDS[kind].hint;
    this.name.parentNode.hidden = kind !== "zone";
    this.metres.replaceChildren(...(kind === "floor" ? points.map(metresOf) : []));
    this.draw();
  }

  inHand() {
    return { kind: this.kind.value, name: this.name.value.trim(), points: this.points };
  }

  async finish() {
    const shape = this.inHand();
    const { title, least, isSingle } = KINDS[shape.kind];
    if (shape.points.length < least) throw new Error(`${title}: tap ${least} points first.`);
    if (shape.kind === "zone" && !shape.name) throw new Error("Give the zone a name.");
    const lacksMetres = ([, , across, away]) => ![across, away].every(Number.isFinite);
    if (shape.kind === "floor" && shape.points.some(lacksMetres)) {
      throw new Error("Give each mark’s place in metres.");
    }
    const isReplaced = ({ kind, name }) =>
      kind === shape.kind && (isSingle || (kind === "zone" && name === shape.name));
    await this.setShapes([...this.shapes.filter((old) => !isReplaced(old)), shape]);
    this.name.value = "";
    this.setPoints([]);
  }

  // The daemon checks them as it would the settings file, and they are kept only if they pass.
  async setShapes(shapes) {
    const { toml } = await post("places", placesOf(shapes));
    this.shapes = shapes;
    this.toml.textContent = toml || "# Nothing is drawn yet.";
    this.list.replaceChildren(...shapes.map((shape) => this.rowOf(shape)));
    this.draw();
  }

  rowOf(shape) {
    const title = `${KINDS[shape.kind].title} ${shape.kind === "zone" ? shape.name : ""}`;
    const remove = () => this.setShapes(this.shapes.filter((other) => other !== shape));
    return element("li.spread", element("span", title), button("Delete", remove));
  }

  draw() {
    const layer = this.picture.places;
    layer.clear();
    for (const shape of this.node.open ? this.shapes : this.configured) layer.shape(shape);
    if (!this.node.open || !this.points.length) return;
    const shape = this.inHand();
    layer.shape(shape);
    if (shape.kind !== "floor") for (const point of shape.points) layer.point(point, shape.kind);
  }

  // Without TLS a page has no clipboard, so the lines are selected in any case.
  async copy() {
    getSelection().selectAllChildren(this.toml);
    await navigator.clipboard?.writeText(this.toml.textContent);
    tell(navigator.clipboard ? "Copied." : "The lines are selected: copy them now.");
  }
}

function metresOf(point, place) {
  const input = (label, part) => {
    const oninput = (event) => (point[part] = event.target.valueAsNumber);
    const value = Number.isFinite(point[part]) ? point[part] : "";
    const box = element("input", { type: "number", step: "any", value, oninput });
    return field(`Mark ${place + 1}: metres ${label}`, box);
  };
  return element("div.fields", input("across", 2), input("away", 3));
}
