// Plays a pass's silhouettes at the speed that they were walked, while it is in view.
import { get } from "./api.js";
import { element } from "./dom.js";

const SIZE = { width: 88, height: 128 }; // of a silhouette
const REST_S = 0.3; // on the last one, before it starts again

async function load(id, frames) {
  const walk = await get("review/walk", { id });
  const strip = element("img", { src: walk.strip });
  await strip.decode();
  if (walk.picture) frames.append(element("img", { src: walk.picture, alt: "Their picture" }));
  return { ...walk, strip };
}

function paint(canvas, { strip, times_s: times, axes }, nowMs) {
  const { width, height } = SIZE;
  const time = (nowMs / 1000) % (times.at(-1) + REST_S);
  const frame = times.findLastIndex((seen) => seen <= time);
  const pen = canvas.getContext("2d");
  pen.clearRect(0, 0, width, height);
  pen.drawImage(strip, frame * width, 0, width, height, width / 2 - axes[frame], 0, width, height);
}

export function playerOf(id) {
  const canvas = element("canvas", { ...SIZE, role: "img", ariaLabel: "Their walk" });
  const frames = element("div.frames", canvas);
  let loading = null;
  let request = null;
  let isInView = false;
  const play = (walk) => {
    cancelAnimationFrame(request);
    if (!isInView || !canvas.isConnected) return;
    paint(canvas, walk, performance.now());
    request = requestAnimationFrame(() => play(walk));
  };
  new IntersectionObserver((changes) => {
    isInView = changes.at(-1).isIntersecting;
    if (!isInView) return;
    loading ??= load(id, frames);
    loading.then(play, (error) => frames.replaceChildren(element("p.dim", error.message)));
  }).observe(canvas);
  return frames;
}
