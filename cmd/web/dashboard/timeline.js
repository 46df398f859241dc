// The latest tasks as bars: as long as they ran, and as tall as what they booked on a node.
import { get } from "./api.js";
import { choices, empty, h } from "./dom.js";
import {
  address, amounts, badge, counted, duration, idOf, moment, nameOf, pageOf, printable,
} from "./format.js";
import { summary } from "./summary.js";

const spans = { "5m": 300, "1h": 3600, "6h": 21600, "1d": 86400, "7d": 604800 };
const tickSeconds = [1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400, 604800];
const mostRows = 64;
const roundingMs = 1;
// Apart, so that neither a long run nor an ended one is crowded out by tasks that never started.
const listings = [
  { state: ["running", "paused"], limit: 500 },
  { state: ["succeeded", "failed"], limit: 500 },
  { state: "cancelled", limit: 50 },
];

// Gives each bar the first rows that are free, as stretches [first, count]. Only the number of a
// job's CPUs is real: it runs on any that nobody has pinned.
function pack(bars, least) {
  const freeAt = new Array(least).fill(-Infinity);
  for (const bar of bars) {
    const isFree = (row) => !(freeAt[row] > bar.start + roundingMs);
    const together = freeAt.findIndex((_, first) => first + bar.rows <= freeAt.length &&
      Array.from({ length: bar.rows }).every((__, offset) => isFree(first + offset)));
    bar.stretches = [];
    for (let row = Math.max(together, 0), left = bar.rows; left > 0; row++) {
      if (!isFree(row)) continue;
      const last = bar.stretches.at(-1);
      if (last && last[0] + last[1] === row) last[1]++;
      else bar.stretches.push([row, 1]);
      freeAt[row] = bar.end;
      left--;
    }
  }
  return freeAt.length;
}

function lane(label, bars, least, rowHeight, scale) {
  const rows = pack(bars, least);
  const height = rowHeight ?? Math.min(Math.max(Math.floor(360 / rows), 3), 26);
  const draw = ({ job, grant, start, end, stretches }) => stretches.map(([first, count], index) => {
    const title = `${idOf(job)} ${printable(job.name)}: ${job.state}, ${amounts(grant)}, ` +
      `${duration((end - start) / 1000)} from ${moment(start)}`;
    const width = scale(end) - scale(start);
    return h("a.bar", {
      href: pageOf(job), title, "aria-label": title, "data-state": job.state, "data-key": `${idOf(job)} ${index}`,
      "data-stop": index === 0 && "", tabindex: -1,
      style: `left: ${scale(start)}%; width: ${width}%; top: ${first * height}px; height: ${count * height}px`,
    }, width > 4 && count * height >= 16 && h("span", h("b", idOf(job)), " ", nameOf(job)));
  });
  return h("div.lane", { "data-key": label.title },
    h("span.label", { title: label.title }, label.text),
    h("div.bars", { style: `height: ${rows * height}px` }, bars.map(draw)));
}

function nodeLanes(name, node, runs, scale) {
  const cpus = node?.cpus ?? Math.max(...runs.map(({ grant }) => grant.cpus));
  const perRow = Math.ceil(Math.max(cpus, 1) / mostRows);
  const bars = runs.map((run) => ({ ...run, rows: Math.max(Math.round(run.grant.cpus / perRow), 1) }));
  const gpuLane = (gpu) => lane({ text: `GPU ${gpu.index}`, title: printable(`${gpu.model} ${gpu.id}`) },
    runs.filter(({ grant }) => grant.gpus.includes(gpu.id)).map((run) => ({ ...run, rows: 1 })), 1, 22, scale);
  return h("div.node-lanes", { "data-key": name },
    h("h2", printable(name)),
    lane({ text: counted(cpus, "CPU") }, bars, Math.ceil(cpus / perRow), null, scale),
    node?.gpus.map(gpuLane));
}

function axis(from, to, scale) {
  const seconds = (to - from) / 1000;
  const step = 1000 * (tickSeconds.find((each) => seconds / each <= 9) ?? Math.ceil(seconds / 604800 / 9) * 604800);
  const zone = new Date().getTimezoneOffset() * 60000;
  const ticks = [];
  for (let time = Math.ceil((from - zone) / step) * step + zone; time < to; time += step) {
    const text = step >= 864e5 ? moment(time).slice(5, 10) : moment(time).slice(11, step < 6e4 ? 19 : 16);
    ticks.push(h("span", { style: `left: ${scale(time)}%` }, scale(time) < 94 && text));
  }
  return h("div.axis", { "aria-hidden": "true" }, ticks);
}

export async function timelineView({ keys, signal }) {
  const [status, { nodes }, ...pages] = await Promise.all([
    get("status", {}, signal), get("resources", {}, signal),
    ...listings.map((listing) => get("jobs", { ...listing, tasks: true, newest_first: true }, signal)),
  ]);
  // A task that ends between two listings is in both.
  const jobs = new Map(pages.flatMap((page) => page.jobs).map((job) => [idOf(job), job]));
  const now = Date.now();
  const all = [...jobs.values()].filter((job) => job.started_at).flatMap((job) => job.allocation.map((grant) =>
    ({ job, grant, start: Date.parse(job.started_at), end: Date.parse(job.ended_at) || now })))
    .sort((one, other) => one.start - other.start || one.end - other.end);
  const span = spans[keys.span] * 1000;
  const to = span ? now : all.reduce((latest, run) => Math.max(latest, run.end), 0);
  const from = span ? now - span : Math.min(all[0]?.start, to - 3000);
  const scale = (time) => 100 * Math.max(time - from, 0) / (to - from);
  const runs = all.filter((run) => run.end >= from);
  const byNode = [...Map.groupBy(runs, (run) => run.grant.node)].sort(([one], [other]) => one.localeCompare(other));
  const spanChoice = (name) => [name || "fit", address("timeline", { span: name }), (keys.span ?? "") === name];
  return [
    h("h1.unseen", "Timeline"),
    summary(status, nodes),
    h("section.card.flush",
      h("div.toolbar", choices("Span", ["", ...Object.keys(spans)].map(spanChoice)),
        h("div.legend", ["running", "paused", "succeeded", "failed", "cancelled"].map((state) => badge(state)))),
      runs.length === 0 ? empty("Nothing has run in this time.") : h("div.timeline", axis(from, to, scale),
        byNode.map(([name, own]) => nodeLanes(name, nodes.find((node) => node.name === name), own, scale))),
      pages.slice(0, 2).some((page) => page.next) &&
        h("p.pager.dim", "Only the newest 500 running and 500 ended tasks are drawn.")),
  ];
}
