// Tells the owner what came of an action, and asks before one that matters.
import { byId, element, prose } from "./dom.js";

const GOOD_NEWS_MS = 6000;
const BAD_NEWS_MS = 20000;
let timer;

export function tell(text, warnings = []) {
  const toast = byId("toast");
  toast.replaceChildren(...prose([text, ...warnings].join(" ").trim()));
  toast.className = warnings.length ? "bad" : "ok";
  toast.hidden = false;
  toast.onclick = () => (toast.hidden = true);
  clearTimeout(timer);
  timer = setTimeout(toast.onclick, warnings.length ? BAD_NEWS_MS : GOOD_NEWS_MS);
}

export const complain = (error) => tell("", [error.message]);

// A handler for a click or a form, which cannot be set off twice at once, and shows any refusal.
export function action(work) {
  return async (event) => {
    event.preventDefault();
    const control = event.submitter ?? event.currentTarget;
    control.disabled = true;
    try {
      await work();
    } catch (error) {
      complain(error);
    } finally {
      control.disabled = false;
    }
  };
}

export function button(label, work, selector = "button") {
  return element(selector, { type: "button", onclick: action(work) }, label);
}

export function confirmed(question, lines, answer) {
  const dialog = document.querySelector("dialog");
  dialog.querySelector("h2").textContent = question;
  dialog.querySelector("div").replaceChildren(...lines.map((line) => element("p", prose(line))));
  dialog.querySelector(".main").textContent = answer;
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => (dialog.onclose = () => resolve(dialog.returnValue === "yes")));
}
