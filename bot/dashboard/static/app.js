
// Showing pages, following changes, and sending what buttons and forms say to the REST API.

const SETTLING_MS = 600;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
let latest = 0;
let drawn = null;
let following = null;

function reveal(part) {
  for (const id of ["app", "door", "trouble"]) $(id).hidden = id !== part;
  if (part === "app") return;
  $("app").replaceChildren();
  drawn = null;
}

async function tell(text) {
  const toast = Object.assign($("toast"), { textContent: text, hidden: false });
  await pause(5000);
  if (toast.textContent === text) toast.hidden = true;
}

async function causeOf(response) {
  return (await response.json().catch(() => null))?.error ?? `HTTP ${response.status}`;
}

async function show() {
  if (!token) return reveal("door");
  const mine = ++latest;
  const path = location.pathname + location.search;
  const response = await ask(path);
  const content = response.ok ? await response.text() : await causeOf(response);
  if (mine !== latest) return;
  $("offline").hidden = response.status < 500;
  if (response.status === 401) {
    keep(null);
    return reveal("door");
  }
  if (response.status >= 500 && path === drawn) return; // A restart behind a proxy must not cost what is being typed.
  if (!response.ok) {
    $("cause").textContent = content;
    return reveal("trouble");
  }
  draw(content, path !== drawn);
  drawn = path;
}

function draw(html, arrived) {
  const root = document.documentElement;
  const atEnd = root.scrollHeight - scrollY - innerHeight < 80;
  const wanted = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  const deciding = () => [...document.querySelectorAll("[data-decides] button")];
  const placeOf = (button) => ["top", "left"].map((side) => button.getBoundingClientRect()[side]).join();
  const before = new Map(deciding().map((button) => [button, placeOf(button)]));
  if (arrived) $("app").replaceChildren(wanted);
  else patchChildren($("app"), wanted);
  reveal("app");
  document.querySelectorAll("img[data-src]:not([src])").forEach(load);
  document.title = `${document.querySelector("main h1").textContent} · Kin`;
  if ($("dock") && (arrived || atEnd)) scrollTo(0, root.scrollHeight);
  else if (arrived) scrollTo(0, 0);
  if (arrived) for (const tab of document.querySelectorAll("nav [aria-current]")) tab.parentNode.scrollLeft = tab.offsetLeft - 120;
  // A button that has just appeared or moved under a finger is not the one that the finger was aimed at.
  for (const button of deciding()) if (before.get(button) !== placeOf(button)) rest(button, pause(SETTLING_MS));
}

// Rests may overlap, and the button wakes when the last of them ends.
async function rest(button, until) {
  button.rests = (button.rests ?? 0) + 1;
  button.disabled = true;
  await until.finally(() => (button.disabled = --button.rests > 0));
}

function go(path) {
  history.pushState(null, "", path);
  return show();
}

// A hidden tab holds no stream: a browser allows only six connections to one host.
async function follow() {
  following?.abort();
  const { signal } = (following = new AbortController());
  while (token && !document.hidden && !signal.aborted) {
    try {
      const response = await ask("/api/live", { signal });
      $("offline").hidden = response.status < 500;
      const stream = response.body.pipeThrough(new TextDecoderStream()).getReader();
      for (let read; !(read = await stream.read()).done; ) if (read.value.includes("data:")) await show();
      await show();
    } catch {
      if (!signal.aborted) $("offline").hidden = false;
    }
    await pause(2000);
  }
}

// The type is fixed, because an address made here belongs to this origin and must never open as a page.
async function held(response) {
  const address = URL.createObjectURL(new Blob([await response.blob()], { type: "application/octet-stream" }));
  pause(60000).then(() => URL.revokeObjectURL(address));
  return address;
}

async function save(link) {
  const response = await ask(link.getAttribute("href"));
  if (!response.ok) return tell(await causeOf(response));
  Object.assign(document.createElement("a"), { href: await held(response), download: link.download }).click();
}

async function load(picture) {
  picture.src = "data:,";
  const response = await ask(picture.dataset.src);
  if (response.ok) picture.src = await held(response);
}

async function send(form) {
  const [method, path] = form.dataset.api.split(" ");
  const typed = [...form.querySelectorAll("[name]")].map((field) => [field, field.value]);
  const body = { ...JSON.parse(form.dataset.body ?? "{}"), ...Object.fromEntries(new FormData(form)) };
  const response = await ask(path, { method, body: JSON.stringify(body) });
  if (response.ok) {
    // What was typed while the answer was on its way is the next message.
    for (const [field, sent] of typed) if (field.value.startsWith(sent)) field.value = field.value.slice(sent.length).trimStart();
    if (form.closest("#dock")) scrollTo(0, document.documentElement.scrollHeight);
    const answer = await response.json().catch(() => null);
    if (answer?.notice) tell(answer.notice);
    if (form.dataset.then) return go(form.dataset.then.replace("{id}", answer.id));
  } else if (response.status !== 401) tell(await causeOf(response));
  await show();
}

addEventListener("submit", (event) => {
  event.preventDefault();
  const form = event.target;
  const button = form.querySelector("button");
  if ("search" in form.dataset) {
    const query = new URLSearchParams(location.search);
    query.set("q", form.elements.q.value);
    query.delete("offset");
    go(`${location.pathname}?${query}`);
  } else if (form.dataset.confirm && !(event.timeStamp - form.armedAt < 5000)) {
    form.armedAt = event.timeStamp;
    tell(form.dataset.confirm);
    rest(button, pause(SETTLING_MS));
  } else if (!button.disabled) rest(button, send(form));
});

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='/']");
  if (!link || (!link.download && (event.metaKey || event.ctrlKey || event.shiftKey))) return;
  event.preventDefault();
  if (link.download) save(link);
  else go(link.getAttribute("href"));
});

addEventListener("keydown", (event) => {
  const sends = event.target.closest("#dock") && matchMedia("(hover: hover)").matches ? !event.shiftKey : event.metaKey || event.ctrlKey;
  if (event.key !== "Enter" || event.isComposing || !sends || event.target.nodeName !== "TEXTAREA") return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

async function start() {
  await signIn();
  await show().finally(follow);
}

addEventListener("unhandledrejection", () => ($("offline").hidden = false));
addEventListener("popstate", () => (location.hash ? start() : show()));
document.addEventListener("visibilitychange", follow);
start();
