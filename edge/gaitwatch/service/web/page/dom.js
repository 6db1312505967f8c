// Makes and updates elements. Names come from users, so strings are only ever set as text.
export const byId = (id) => document.getElementById(id);
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// As in element("p.dim", { title }, "text", child). Children that are false or null are left out.
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(made, children.shift());
  made.append(...children.flat().filter(Boolean));
  return made;
}

export const field = (label, control) => element("label", label, control);
export const tick = (label, box) => element("label.tick", box, label);

// Text in which `commands` are set as code.
export function prose(text) {
  return text.split("`").map((part, place) => (place % 2 ? element("code", part) : part));
}

// Leaves alone what has not changed, as `showList` does, so that selected text stays selected.
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

const sources = new WeakMap();

export function showList(parent, items, build, keyOf = JSON.stringify) {
  const old = new Map([...parent.children].map((node) => [sources.get(node), node]));
  const nodes = items.map((item) => {
    const key = keyOf(item);
    const node = old.get(key) ?? build(item);
    old.delete(key);
    sources.set(node, key);
    return node;
  });
  const kept = new Set(nodes);
  for (const node of [...parent.children]) if (!kept.has(node)) node.remove();
  nodes.forEach((node, place) => {
    const there = parent.children[place] ?? null;
    if (there !== node) parent.insertBefore(node, there);
  });
}

// Each option is [value, label].
export function showOptions(select, options) {
  showList(select, options, ([value, label]) => new Option(label, value));
}
