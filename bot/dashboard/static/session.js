
// Signing in. The token is kept for this origin alone, and is sent only by this script.

const $ = (id) => document.getElementById(id);
let token = null;

function keep(value) {
  token = value;
  try {
    if (value) localStorage.setItem("kin", value);
    else localStorage.removeItem("kin");
  } catch {
    // A frame may be denied storage. The session then lasts as long as the page.
  }
}

function kept() {
  try {
    return localStorage.getItem("kin");
  } catch {
    return null;
  }
}

function ask(path, options = {}) {
  const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
  return fetch(location.origin + path, { headers, ...options });
}

async function signIn() {
  const given = new URLSearchParams(location.hash.slice(1));
  const [link, telegram] = [given.get("link"), given.get("tgWebAppData")];
  token = kept();
  if (!link && !telegram) return;
  history.replaceState(null, "", location.pathname + location.search);
  if (telegram) {
    keep(null); // One Telegram app may hold several accounts.
    greetTelegram(given);
  }
  const proof = link ? `Link ${encodeURIComponent(link)}` : `tma ${telegram}`;
  const response = await ask("/api/session", { method: "POST", headers: { Authorization: proof } });
  const answer = await response.json();
  if (response.ok) keep(answer.token);
  else $("refusal").textContent = answer.error;
}

function greetTelegram(given) {
  const colour = /"bg_color":"#(..)(..)(..)"/.exec(given.get("tgWebAppThemeParams"));
  if (colour) {
    const brightness = colour.slice(1).reduce((sum, part) => sum + parseInt(part, 16), 0) / 3;
    document.documentElement.style.colorScheme = brightness < 128 ? "dark" : "light";
  }
  for (const eventType of ["web_app_ready", "web_app_expand"]) {
    if (window.TelegramWebviewProxy) window.TelegramWebviewProxy.postEvent(eventType, '""');
    else if (parent !== window) parent.postMessage(JSON.stringify({ eventType, eventData: "" }), "https://web.telegram.org");
  }
}
