// Draws over a picture. Points are [x, y], in shares of it.
import { element } from "./dom.js";

const SVG = "http://www.w3.org/2000/svg";
const LABEL_HEIGHT = "1.4em";
const percent = (share) => `${100 * Math.min(1, Math.max(0, share))}%`;

export class Layer {
  constructor() {
    this.svg = document.createElementNS(SVG, "svg");
    this.svg.setAttribute("viewBox", "0 0 1 1");
    this.svg.setAttribute("preserveAspectRatio", "none");
    this.node = element("div.layer", this.svg);
  }

  clear() {
    this.svg.replaceChildren();
    this.node.replaceChildren(this.svg);
  }

  outline(points, kind) {
    const shape = document.createElementNS(SVG, "polygon");
    shape.setAttribute("points", points.join(" "));
    shape.setAttribute("class", kind);
    this.svg.append(shape);
  }

  // Moved left by the same share of its own width, a label never leaves the picture.
  label([x, y], text, kind) {
    const label = element(`span.label.${kind}`, text);
    label.style.left = percent(x);
    label.style.translate = `-${percent(x)}`;
    label.style.top = `max(0px, ${percent(y)} - ${LABEL_HEIGHT})`;
    this.node.append(label);
  }

  point([x, y], kind) {
    const point = element(`span.point.${kind}`);
    point.style.left = percent(x);
    point.style.top = percent(y);
    this.node.append(point);
  }

  // A shape is { kind, name, points }, finished or not. See shapes.js.
  shape({ kind, name, points }) {
    if (kind === "floor") {
      points.forEach((point, place) => {
        this.point(point, kind);
        this.label(point, `${place + 1}`, kind);
      });
    } else if (kind === "line") {
      this.outline(points.slice(0, 2), kind);
      if (points[2]) this.label(points[2], "in", kind);
    } else {
      this.outline(points, kind);
      if (points[0]) this.label(points[0], kind === "zone" ? name : "ignored", kind);
    }
  }
}
