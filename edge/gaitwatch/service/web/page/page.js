// Names come from users, so they are only ever set as text.
const STATE_EVERY_MS = 1000;
const VIEW_EVERY_MS = 200;
const figures = new Map();
const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const time = (stamp) => new Date(stamp).toLocaleTimeString();

async function ask(path) {
  const url = new URL(path, location.origin + location.pathname);
  const reply = await fetch(url, { signal: AbortSignal.timeout(5000) });
  if (!reply.ok) throw new Error(reply.statusText);
  return reply.json();
}

function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

function shape(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function drawView(figure, view) {
  const image = figure.querySelector("image");
  if (!view.picture) {
    image.removeAttribute("href");
    figure.querySelector("g").replaceChildren();
    return;
  }
  const [width, height] = view.size;
  const size = width / 40;
  const inPixels = ([x, y]) => [x * width, y * height];
  const outline = (tag, points, kind) => shape(tag, { points: points.map(inPixels).join(" "), class: kind });
  const label = ([x, y], text) => shape("text", { x: x + size / 3, y: Math.max(size, y - size / 3), "font-size": size }, text);
  const shapes = view.ignore.map((area) => outline("polygon", area, "ignored"));
  for (const [name, area] of Object.entries(view.zones)) {
    shapes.push(outline("polygon", area, "zone"), label(inPixels(area[0]), name));
  }
  if (view.line) shapes.push(outline("polyline", view.line, "line"), label(inPixels(view.inside), "in"));
  for (const { box: [x, y, right, bottom], name } of view.people) {
    shapes.push(shape("rect", { x, y, width: right - x, height: bottom - y, class: name ? "named" : "track" }));
    shapes.push(label([x, y], name ?? "?"));
  }
  figure.querySelector("svg").setAttribute("viewBox", `0 0 ${width} ${height}`);
  image.setAttribute("href", `data:image/jpeg;base64,${view.picture}`);
  figure.querySelector("g").replaceChildren(...shapes);
}

function addCamera(name) {
  const figure = byId("camera").content.firstElementChild.cloneNode(true);
  const picture = figure.querySelector("svg");
  let points = [];
  picture.addEventListener("click", (click) => {
    const area = picture.getBoundingClientRect();
    const point = [(click.clientX - area.x) / area.width, (click.clientY - area.y) / area.height];
    points = [...points.slice(-7), `[${point.map((share) => share.toFixed(2)).join(", ")}]`];
    figure.querySelector(".points").textContent = `[${points.join(", ")}]`;
  });
  figure.querySelector("h2").textContent = name;
  byId("cameras").append(figure);
  figures.set(name, figure);
  (async () => {
    while (figure.isConnected) {
      // An old picture must not pass for a live one.
      if (!document.hidden) drawView(figure, await ask(`view/${encodeURIComponent(name)}`).catch(() => ({})));
      await pause(VIEW_EVERY_MS);
    }
  })();
  return figure;
}

function passRow(pass) {
  const row = document.createElement("tr");
  row.append(
    element("td", time(pass.time)),
    element("td", pass.camera),
    element("td", pass.outcome, pass.outcome),
    element("td", pass.name ?? pass.reason?.replaceAll("_", " ") ?? ""),
    element("td", [...pass.zones, pass.direction].filter(Boolean).join(", ")),
    element("td", pass.score?.toFixed(1) ?? ""),
  );
  return row;
}

function showHealth(text, good) {
  Object.assign(byId("health"), { textContent: text, className: `badge ${good ? "ok" : "bad"}` });
}

function notes(status) {
  const lines = status.unmatched_rules.map((name) => `alert ${name}: it names a person or group that is not enrolled`);
  for (const [source, { heard, used, ignored, unmapped_cameras: unmapped }] of Object.entries(status.fusion)) {
    lines.push(`fusion ${source}: ${heard} heard, ${used} used, ${ignored} ignored`);
    if (unmapped.length) lines.push(`fusion ${source}: cameras not mapped: ${unmapped.join(", ")}`);
  }
  if (status.outbox?.damaged) lines.push(`outbox: ${status.outbox.damaged} lost to damage`);
  return lines;
}

function drawState({ status, passes }) {
  showHealth(status.healthy ? "healthy" : "needs attention", status.healthy);
  byId("box").textContent = status.box;
  byId("facts").textContent = [
    `${status.people} enrolled`,
    status.gallery_version !== null && `gallery version ${status.gallery_version}`,
    `model on ${status.provider}`,
    status.temperature_c !== null && `${Math.round(status.temperature_c)} °C`,
    status.outbox && `${status.outbox.waiting} waiting for the broker`,
    `release ${status.release}`,
  ].filter(Boolean).join(" · ");
  byId("problems").replaceChildren(...Object.entries(status.problems).map((pair) => element("li", pair.join(": "))));
  byId("notes").replaceChildren(...notes(status).map((text) => element("li", text)));
  const error = status.last_error;
  byId("last-error").textContent = error ? `Last error, ${new Date(error.time).toLocaleString()}: ${error.message}` : "";
  byId("passes").replaceChildren(...passes.map(passRow));
  for (const [name, figure] of figures) {
    if (!Object.hasOwn(status.cameras, name)) {
      figure.remove();
      figures.delete(name);
    }
  }
  for (const [name, camera] of Object.entries(status.cameras)) {
    const dropped = `${camera.frames_dropped} frames and ${camera.model_runs_dropped} model runs dropped`;
    (figures.get(name) ?? addCamera(name)).querySelector("figcaption").replaceChildren(
      element("span", camera.state, camera.state === "ok" ? "ok" : "bad"),
      ` · ${camera.fps.toFixed(0)} fps · ${dropped}`,
    );
  }
}

(async () => {
  for (;;) {
    await ask("state").then(drawState, () => showHealth("not answering", false));
    await pause(STATE_EVERY_MS);
  }
})();
