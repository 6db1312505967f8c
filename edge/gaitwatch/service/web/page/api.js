// Asks the daemon. Every address is relative, so the page works under a proxy's path.
const READ_WITHIN_MS = 15000;
const CHANGE_WITHIN_MS = 120000;
const TOKEN_KEY = `token ${location.pathname}`;

export class Refusal extends Error {
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN_KEY) !== null;
export const keepToken = (token) => sessionStorage.setItem(TOKEN_KEY, token);

// A token after the # never reaches a server's log. It must not stay in the address bar either.
export function takeTokenFromAddress() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return false;
  keepToken(token);
  history.replaceState(null, "", "#live");
  return true;
}

function credentials() {
  if (!hasToken()) return {};
  const bytes = new TextEncoder().encode(sessionStorage.getItem(TOKEN_KEY));
  return { Authorization: `Bearer ${String.fromCharCode(...bytes)}` };
}

async function send(path, options, withinMs) {
  // Not from location.href, since fetch refuses an address that holds a password.
  const url = new URL(path, location.origin + location.pathname);
  const headers = { ...credentials(), ...options.headers };
  const signal = AbortSignal.timeout(withinMs);
  const reply = await fetch(url, { ...options, headers, signal }).catch(() => null);
  const said = await reply?.json().catch(() => null);
  if (reply?.ok && said) return said;
  throw new Refusal(said?.error ?? "gaitwatch is not answering", reply?.status);
}

export function get(path, query) {
  return send(query ? `${path}?${new URLSearchParams(query)}` : path, {}, READ_WITHIN_MS);
}

export function post(path, body) {
  const headers = { "Content-Type": "application/json" };
  return send(path, { method: "POST", headers, body: JSON.stringify(body) }, CHANGE_WITHIN_MS);
}
