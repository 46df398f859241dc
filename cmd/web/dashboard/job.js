// One job or task: why it waits, its use against its request, and its log or its tasks.
import { get } from "./api.js";
import { card, choices, facts, h, meter } from "./dom.js";
import {
  address, amounts, badge, counted, duration, idOf, isArray, moment, nameOf, outcome, pageOf,
  printable, secondsRun, size, states,
} from "./format.js";
import { changeButtons, jobTable, progress, stateChoices } from "./jobs.js";
import { lastLines, logPane } from "./log.js";

const mostListed = 10;
const misfits = {
  cpu_low: "It used far fewer CPUs than it booked.",
  cpu_high: "It used far more CPUs than it booked.",
  memory_low: "It used far less memory than it booked.",
  memory_high: "It used far more memory than it booked.",
};

const shellWord = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
const code = (text) => text && h("code", printable(text));

function list(entries, show) {
  const more = entries.length - mostListed;
  return entries.length > 0 && h("ul",
    entries.slice(0, mostListed).map((entry) => h("li", show(entry))), more > 0 && h("li.dim", `and ${more} more`));
}

function whyCard(why) {
  return card("Why it waits",
    h("p.lead", `It ${printable(why.detail ?? "waits for its turn")}.`),
    facts([
      ["Place", why.place && `${why.place} in line`],
      ["Estimate", moment(why.estimated_start)],
      ["Blocked by", list(why.blockers, (job) => [
        h("a", { href: pageOf(job) }, `job ${job.id}`), ` of ${printable(job.user)}, `,
        amounts(job) ? `which holds ${amounts(job)}` : job.state,
        job.ends_by && ` until ${moment(job.ends_by)} at most`])],
      ["Ruled out", list(why.ruled_out, ({ node, reason }) => printable(`${node} ${reason}`))],
      ["Sites", list(why.sites, ({ site, detail }) => printable(`${site} ${detail}`))],
      ["What helps", list(why.remedies, ({ command, effect }) => [code(command), h("span.dim", ` ${effect}`)])],
    ]));
}

function useCard(job) {
  const { usage, limits, efficiency, tasks } = job;
  // An array's times are sums over its tasks.
  const run = isArray(job) ? usage.run_s && usage.run_s / Math.max(tasks.succeeded + tasks.failed, 1)
    : usage.run_s ?? secondsRun(job);
  const against = (label, used, limit, show) => meter(label, limit ? used / limit : 0,
    `${used === null ? "none" : show(used)}${limit ? ` of ${show(limit)}` : ", no limit"}`);
  const busy = usage.cpu_s !== null && usage.run_s ? usage.cpu_s / usage.run_s : null;
  return card("Use against request",
    h("div.meters",
      against("CPUs, on average", busy, limits.cpus, (value) => +value.toFixed(2)),
      against("Peak memory", usage.peak_memory_bytes, limits.memory_bytes, size),
      against(isArray(job) ? "Time of a task, on average" : "Time", run, limits.time_s, duration)),
    efficiency.flags.map((flag) => h("p.warning", misfits[flag] ?? flag)));
}

function detailsCard(job) {
  const grant = (each) => [
    `${printable(each.node)}: ${amounts(each)}`, each.pinned_cpus && `, pinned to CPUs ${each.pinned_cpus}`];
  return card("Details", facts([
    ["Command", job.redacted ? "Only its owner may see that" : code(job.command.map(shellWord).join(" "))],
    ["Values", code(job.values.join(" "))],
    ["Directory", code(job.cwd)],
    ["Owner", printable(`${job.user}, in queue ${job.queue}`)],
    ["Request", amounts(job.request) + (job.request.node_count > 1 ? ` on each of ${job.request.node_count} nodes` : "")],
    ["Granted", job.started_at && list(job.allocation, grant)],
    ["Submitted", moment(job.submitted_at)],
    ["Started", moment(job.started_at)],
    ["Ended", moment(job.ended_at)],
    ["Attempts", job.attempts.length > 1 && list(job.attempts.toReversed(), (each) => [
      `${each.attempt} `, badge(each.state), ` ${outcome(each)}`])],
  ]));
}

function logCard(job, keys, signal) {
  if (job.redacted) return false;
  const page = `job/${idOf(job)}`;
  const errors = keys.log === "error";
  return h("section.card.flush",
    h("div.toolbar", h("h2", "Log"),
      job.error !== job.output && choices("Log", [
        ["output", address(page), !errors], ["errors", address(page, { log: "error" }), errors]]),
      h("span.dim.path", `The last ${counted(lastLines, "line")} of `, code(errors ? job.error : job.output) ?? "none")),
    logPane(idOf(job), job.attempt, errors, signal));
}

async function tasksCard(job, keys, signal) {
  const page = `job/${job.id}`;
  const filter = { ids: job.id, tasks: true, state: states.includes(keys.state) ? keys.state : "" };
  return h("section.card.flush",
    h("div.toolbar", h("h2", "Tasks"), stateChoices(page, keys, job.tasks, [["all", "", job.tasks.total]]), progress(job)),
    await jobTable(page, keys, filter, signal, false));
}

export async function jobView({ id, keys, signal }) {
  const job = await get(`jobs/${encodeURIComponent(id)}`, {}, signal);
  const waits = job.tasks.pending + job.tasks.held + job.tasks.paused > 0;
  const why = waits && await get(`jobs/${idOf(job)}/why`, {}, signal);
  return [
    h("div.heading",
      h("h1", nameOf(job)), badge(job.state),
      h("span.dim",
        job.task === null ? `job ${job.id}` : [`task ${job.task} of `, h("a", { href: `#/job/${job.id}` }, `job ${job.id}`)],
        !waits && !isArray(job) && outcome(job) && ` · ${outcome(job)}`),
      h("div.buttons", changeButtons(job))),
    why && whyCard(why),
    h("div.columns", detailsCard(job), useCard(job)),
    isArray(job) ? await tasksCard(job, keys, signal) : logCard(job, keys, signal),
  ];
}
