// The frame: the tabs, signing in, and asking for the box's state.
import { get, hasToken, keepToken, takeTokenFromAddress } from "./api.js";
import { byId, pause, setText } from "./dom.js";
import { complain } from "./feedback.js";
import * as health from "./health.js";
import * as history from "./history.js";
import * as live from "./live.js";
import * as people from "./people.js";
import * as review from "./review.js";
import { timeOf } from "./words.js";

const STATE_EVERY_MS = 1000;
// A tab may have `open(state)`, which loads it when it is chosen.
const TABS = { live, history, review, people, health };
const OWNERS_TABS = ["history", "review", "people"];

let state = null;
let heardAt = null;
let isRefused = false;
let opened = null;

function chosenTab() {
  const name = location.hash.slice(1);
  return Object.hasOwn(TABS, name) ? name : "live";
}

function showTab() {
  const chosen = chosenTab();
  const lacksToken = state?.is_owner === false && OWNERS_TABS.includes(chosen);
  const shown = state && !lacksToken ? chosen : null;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${chosen}` ? "page" : null;
  }
  for (const name of Object.keys(TABS)) byId(`tab-${name}`).hidden = name !== shown;
  byId("no-token").hidden = !lacksToken;
  byId("sign-in").hidden = !isRefused;
  if (shown && shown !== opened) TABS[shown].open?.(state).catch(complain);
  opened = shown;
}

function showBadge(text, isGood) {
  setText(byId("badge"), text);
  byId("badge").className = isGood ? "ok" : "bad";
}

function showState(fresh) {
  state = fresh;
  heardAt = Date.now();
  byId("silence").hidden = true;
  setText(byId("box"), state.status.box);
  showBadge(state.status.healthy ? "healthy" : "needs attention", state.status.healthy);
  live.update(state);
  health.update(state);
}

function showFailure(error) {
  live.showSilence();
  health.showSilence();
  isRefused = error.status === 401;
  byId("silence").hidden = isRefused;
  if (isRefused) {
    state = null;
    showBadge(hasToken() ? "token refused" : "needs the token", false);
    const heading = hasToken() ? "That token was refused" : "Give the token";
    setText(byId("sign-in").querySelector("h2"), heading);
    return;
  }
  showBadge(error.status === 403 ? "refused" : "not answering", false);
  const age = heardAt ? ` What is shown is from ${timeOf(heardAt)}.` : "";
  setText(byId("silence"), `${error.message}.${age}`);
}

function signIn() {
  isRefused = false;
  byId("sign-in").reset();
}

byId("sign-in").onsubmit = (event) => {
  event.preventDefault();
  keepToken(event.target.elements.token.value.trim());
  signIn();
};
addEventListener("hashchange", () => {
  if (takeTokenFromAddress()) signIn();
  showTab();
});

takeTokenFromAddress();
for (;;) {
  // Once refused it waits, or the browser would ask for a password every second.
  if (!isRefused && !document.hidden) {
    await get("state").then(showState, showFailure);
    showTab();
  }
  await pause(STATE_EVERY_MS);
}
