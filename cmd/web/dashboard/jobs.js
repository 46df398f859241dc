// The queue and the history, a page at a time, so that their length does not matter.
import { get } from "./api.js";
import { choices, empty, h, table } from "./dom.js";
import {
  address, ago, amounts, badge, duration, idOf, isArray, moment, nameOf, number, outcome,
  pageOf, printable, secondsRun, states, sum, unfinished,
} from "./format.js";
import { summary } from "./summary.js";

const pageSize = 50;

export function changeButtons(job) {
  const button = (op, text) => h("button",
    { "data-key": op, "data-op": op, "data-id": idOf(job), "data-name": printable(job.name) }, text);
  return [
    unfinished.includes(job.state) && button("cancel", "Cancel"),
    job.tasks.failed + job.tasks.cancelled + job.tasks.skipped > 0 && button("retry", "Retry"),
  ];
}

export function progress({ tasks }) {
  const present = ["succeeded", "failed", "cancelled", "skipped", ...unfinished].filter((state) => tasks[state]);
  const title = present.map((state) => `${number(tasks[state])} ${state}`).join(", ");
  const ended = tasks.total - sum(unfinished, (state) => tasks[state]);
  return h("div.progress", { title, role: "img", "aria-label": title },
    h("div.track", present.map((state) => h("div", { "data-state": state, style: `flex: ${tasks[state]}` }))),
    h("span", `${number(ended)} of ${number(tasks.total)}`));
}

function row(job, showsUsers) {
  const run = secondsRun(job);
  const note = outcome(job) || printable([...job.values, ...job.nodes.length > 0 ? ["on", ...job.nodes] : []].join(" "));
  return h("tr", { "data-key": idOf(job) },
    h("td.number", h("a", { href: pageOf(job), "data-stop": "" }, idOf(job))),
    h("td.name", h("a", { href: pageOf(job), tabindex: -1 }, nameOf(job))),
    showsUsers && h("td", printable(job.user)),
    h("td", badge(job.state)),
    h("td.note", isArray(job) ? progress(job) : h("span", { title: note }, note)),
    h("td.dim", amounts(job.request)),
    h("td.number", run === null ? "" : duration(run)),
    h("td.number.dim", { title: moment(job.submitted_at) }, ago(job.submitted_at)),
    h("td.actions", changeButtons(job)));
}

// `keys.trail` holds where each page so far began, since a listing only goes forward.
export async function jobTable(page, keys, filter, signal, showsUsers) {
  const trail = keys.trail?.split("_") ?? [];
  const { jobs, next } = await get("jobs", { ...filter, limit: pageSize, from: trail.at(-1) }, signal);
  const turn = (rel, text, steps) => steps
    ? h("a.button", { rel, href: address(page, { ...keys, trail: steps.join("_") }) }, text)
    : h("span.button", { "aria-disabled": "true" }, text);
  const headings = ["#Job", "Name", showsUsers && "User", "State", "Detail", "Request", "#Time", "#Submitted", ""];
  return [
    jobs.length > 0
      ? table(headings.filter((text) => text !== false), jobs.map((job) => row(job, showsUsers)))
      : empty("No jobs here."),
    (next || trail.length > 0) && h("div.pager",
      h("span.dim", `Page ${trail.length + 1}`),
      turn("prev", "Previous", trail.length > 0 && trail.slice(0, -1)),
      turn("next", "Next", next && [...trail, next])),
  ];
}

export function stateChoices(page, keys, counts, leading) {
  const entries = [...leading, ...states.filter((state) => counts[state] || state === keys.state)
    .map((state) => [state, state, counts[state]])];
  return choices("State", entries.map(([text, state, count]) =>
    [text, address(page, { ...keys, trail: "", state }), (keys.state ?? "") === state, number(count)]));
}

export async function jobsView({ keys, signal }) {
  const { state, user } = keys;
  const name = keys.name && (/[*?]/.test(keys.name) ? keys.name : `*${keys.name}*`);
  const filter = states.includes(state) ? { state } : { ended: state === "all" ? "" : false };
  const newestFirst = Boolean(state) && !unfinished.includes(state);
  const status = await get("status", {}, signal);
  const shared = status.mode === "system";
  const [{ nodes }, counts, list] = await Promise.all([
    get("resources", {}, signal),
    get("count", { name, user }, signal),
    jobTable("jobs", keys, { ...filter, name, user, newest_first: newestFirst }, signal, shared),
  ]);
  const field = (key, label) => h("input",
    { type: "search", name: key, value: keys[key] ?? "", placeholder: label, "aria-label": label });
  return [
    h("h1.unseen", "Jobs"),
    status.storage_problem && h("p.warning", `New jobs are refused: ${status.storage_problem}`),
    summary(status, nodes),
    h("section.card.flush",
      h("div.toolbar",
        stateChoices("jobs", keys, counts.jobs, [
          ["queue", "", sum(unfinished, (each) => counts.jobs[each])], ["all", "all", counts.jobs.total]]),
        (shared || user !== undefined) && field("user", "User"), field("name", "Filter by name")),
      list),
  ];
}
