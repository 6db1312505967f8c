// A camera's live picture, with whoever is tracked in it.
import { get } from "./api.js";
import { element, pause, setText } from "./dom.js";
import { Layer } from "./overlay.js";

const VIEW_EVERY_MS = 200;

export class Picture {
  constructor(camera) {
    this.camera = camera;
    this.places = new Layer();
    this.tracks = new Layer();
    this.image = element("img", { alt: `Live view of ${camera}`, hidden: true, draggable: false });
    this.absence = element("p.absence", "Waiting for a picture…");
    const layers = [this.image, this.places.node, this.tracks.node, this.absence];
    this.node = element("div.picture", layers);
    this.isPaused = false;
    this.follow();
  }

  // Says why there is no picture, for when there is none.
  explain(text) {
    setText(this.absence, text);
  }

  async follow() {
    do {
      // An old picture must not pass for a live one.
      const isSeen = !document.hidden && this.node.offsetParent && !this.isPaused;
      const path = `view/${encodeURIComponent(this.camera)}`;
      this.show(isSeen ? await get(path).catch(() => ({})) : {});
      await pause(VIEW_EVERY_MS);
    } while (this.node.isConnected);
  }

  show({ picture, size, people = [] }) {
    this.image.hidden = this.places.node.hidden = !picture;
    this.absence.hidden = Boolean(picture);
    this.tracks.clear();
    if (!picture) return this.image.removeAttribute("src");
    this.image.src = picture;
    this.node.style.aspectRatio = size.join(" / ");
    for (const { box, name } of people) {
      const [left, top, right, bottom] = box;
      const kind = name ? "named" : "track";
      this.tracks.outline([[left, top], [right, top], [right, bottom], [left, bottom]], kind);
      this.tracks.label([(left + right) / 2, top], name ?? "?", kind);
    }
  }
}
