// Shows the view that the address names, keeps it fresh, and handles the keys and the buttons.
import { post, token } from "./api.js";
import { patch } from "./dom.js";
import { address } from "./format.js";
import { jobView } from "./job.js";
import { jobsView } from "./jobs.js";
import { watch } from "./live.js";
import { nodesView } from "./nodes.js";
import { timelineView } from "./timeline.js";
import { usageView } from "./usage.js";

const views = new Map(Object.entries({
  jobs: jobsView, timeline: timelineView, nodes: nodesView, usage: usageView, job: jobView,
}));
const find = (selector) => document.querySelector(selector);
const main = find("main");

// Times and live use move without an event.
const idleRefreshMs = 3000;
const leastRestMs = 400;
const longestRestMs = 10_000;

let place = new AbortController();
let link = new AbortController();
let changed = false;

function route() {
  const [path, query] = location.hash.slice(2).split("?");
  const [page, id] = path.split("/");
  return { page: views.has(page) ? page : "jobs", id, keys: Object.fromEntries(new URLSearchParams(query)) };
}

function complain(error) {
  find("#problem").hidden = !error;
  find("#problem").textContent = error?.message ?? "";
}

const rest = (ms) => new Promise((wake) => setTimeout(wake, ms));

// One request at a time, and a rest in proportion to it, however fast events come.
async function keepFresh({ page, id, keys }, signal) {
  for (let first = true; !signal.aborted; first = false) {
    const began = performance.now();
    changed = false;
    try {
      const content = await views.get(page)({ id, keys, signal });
      if (signal.aborted) return;
      patch(main, content.filter(Boolean));
      complain(null);
    } catch (error) {
      if (signal.aborted) return;
      if (error.status === 401) return signOut();
      if (first) main.replaceChildren();
      complain(error);
    }
    await rest(Math.min(Math.max(leastRestMs, 5 * (performance.now() - began)), longestRestMs));
    while (!changed && performance.now() - began < idleRefreshMs) await rest(100);
  }
}

function show() {
  const given = location.hash.match(/^#token=([0-9a-f]+)$/);
  if (given) {
    history.replaceState(null, "", "#/jobs");
    return signIn(given[1]);
  }
  place.abort();
  place = new AbortController();
  find("#sign-in").hidden = !!token.get();
  if (!token.get()) return find("#sign-in input").focus();
  const here = route();
  const title = here.page === "job" ? `job ${here.id}` : here.page;
  if (main.dataset.title !== title) {
    main.dataset.title = title;
    main.replaceChildren();
    main.focus({ preventScroll: true });
  }
  document.title = `${title} · rmgr`;
  for (const tab of document.querySelectorAll("header nav a")) {
    tab.ariaCurrent = tab.hash.startsWith(`#/${here.page}`) ? "page" : null;
  }
  if (!document.hidden) keepFresh(here, place.signal);
}

// A hidden tab gives up its streams: a browser has only six connections to a server.
function start() {
  const showLink = (linked) => {
    find("#live").textContent = linked ? "Live" : "Offline";
    find("#live").dataset.state = linked ? "succeeded" : "failed";
  };
  link.abort();
  link = new AbortController();
  find("#live").textContent = "";
  if (token.get() && !document.hidden) watch(link.signal, () => (changed = true), showLink);
  show();
}

function signIn(secret) {
  token.set(secret);
  complain(null);
  start();
}

function signOut() {
  token.forget();
  main.replaceChildren();
  complain(new Error("that token is wrong, or has been renewed"));
  start();
}

function confirmChange({ op, id, name }) {
  const dialog = find("#confirm");
  const verb = op === "cancel" ? "Cancel" : "Retry";
  find("#question").textContent = `${verb} job ${id}?`;
  find("#confirm p").textContent = name;
  find("#confirm .primary").textContent = `${verb} the job`;
  dialog.returnValue = "no";
  dialog.onclose = async () => {
    if (dialog.returnValue !== "yes") return;
    const done = `${op === "cancel" ? "Cancelled" : "Retrying"} job ${id}`;
    const text = await post(`jobs/${id}/${op}`).then(
      (result) => result.refusals[0] ?? (result.changed.length ? done : `Job ${id} was left as it is`),
      (error) => error.message);
    changed = true;
    find("#notice").textContent = text;
    await rest(6000);
    if (find("#notice").textContent === text) find("#notice").textContent = "";
  };
  dialog.showModal();
}

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = dark ? "light" : "dark"));
}

function step(by) {
  const stops = [...main.querySelectorAll("[data-stop]")];
  const index = stops.indexOf(document.activeElement);
  stops[Math.min(Math.max(index + by, 0), stops.length - 1)]?.focus();
}

// The button of the row that has the focus, or else the page's own.
const press = (op) =>
  (document.activeElement.closest("tr") ?? find(".heading"))?.querySelector(`[data-op=${op}]`)?.click();

const shortcuts = new Map(Object.entries({
  j: () => step(1),
  k: () => step(-1),
  c: () => press("cancel"),
  r: () => press("retry"),
  n: () => find("a[rel=next]")?.click(),
  p: () => find("a[rel=prev]")?.click(),
  t: switchTheme,
  "/": () => find("input[name=name]")?.focus(),
  "?": () => find("#keys").showModal(),
}));
document.querySelectorAll("header nav a").forEach((tab, index) => shortcuts.set(`${index + 1}`, () => tab.click()));

addEventListener("keydown", (event) => {
  if (event.target.matches("main input") && ["Enter", "Escape"].includes(event.key)) main.focus();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input")) return;
  if (find("dialog[open]") || !shortcuts.has(event.key)) return;
  event.preventDefault();
  shortcuts.get(event.key)();
});

main.addEventListener("click", ({ target }) => {
  if (target.dataset.op) confirmChange({ ...target.dataset });
});

main.addEventListener("input", async ({ target }) => {
  const { name, value } = target;
  const { page, keys } = route();
  history.replaceState(null, "", address(page, { ...keys, trail: "", [name]: value }));
  await rest(200);
  if (target.value === value) show();
});

find("#sign-in form").addEventListener("submit", (event) => {
  event.preventDefault();
  signIn(find("#sign-in input").value.trim());
  event.target.reset();
});
find("#theme").addEventListener("click", switchTheme);
find("#show-keys").addEventListener("click", shortcuts.get("?"));
addEventListener("hashchange", show);
document.addEventListener("visibilitychange", start);

document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
start();
