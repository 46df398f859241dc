// Each node's cores and GPUs, coloured by the jobs that hold them.
import { get } from "./api.js";
import { card, empty, facts, h, meter } from "./dom.js";
import {
  address, amounts, badge, counted, idOf, moment, nameOf, numbersIn, pageOf, printable, size,
} from "./format.js";
import { amountMeter, bookings } from "./summary.js";

const nodesOnPage = 24;
const mostCells = 512;
const mostHolders = 12;
const tones = { online: "succeeded", unavailable: "paused", unreachable: "failed" };

const colourOf = (holder) => `--holder: var(--job-${holder.id % 8})`;
const partsOf = (part, unit) => (unit in part.units ? [part] : part.children.flatMap((child) => partsOf(child, unit)));

// Sockets, each with its cores, each with its CPUs. A node may be set to offer more than it has.
function layoutOf(node) {
  const hardware = node.tree;
  if (numbersIn(hardware.cpus).length < node.cpus) {
    return [Array.from({ length: Math.min(node.cpus, mostCells) }, (_, index) => [index])];
  }
  const within = (part, unit) => (partsOf(part, unit).length > 0 ? partsOf(part, unit) : [part]);
  return within(hardware, "socket").map((socket) => within(socket, "core").map((core) => numbersIn(core.cpus)));
}

// Jobs that do not pin share all the other CPUs, and are drawn on as many as they booked.
function cpuMap(node) {
  const pinned = new Map(node.holders.flatMap((holder) => numbersIn(holder.pinned_cpus).map((cpu) => [cpu, holder])));
  const sharers = node.holders.filter((holder) => holder.state === "running" && !holder.pinned_cpus)
    .flatMap((holder) => new Array(Math.min(holder.cpus, mostCells)).fill(holder));
  const drained = new Set(numbersIn(node.drain?.drained_cpus));
  const cell = (cpu) => {
    const isDrained = drained.has(cpu) || Boolean(node.drain?.whole);
    const holder = pinned.get(cpu) ?? (drained.has(cpu) ? null : sharers.shift());
    if (!holder) return h(isDrained ? "span.cpu.drained" : "span.cpu", { title: `CPU ${cpu}: ${isDrained ? "drained" : "free"}` });
    const title = `${pinned.has(cpu) ? `CPU ${cpu}: pinned` : "A CPU: booked"} by ${idOf(holder)} ${printable(holder.name)}`;
    return h(pinned.has(cpu) ? "a.cpu.pinned" : "a.cpu.booked",
      { href: pageOf(holder), title, "aria-label": title, tabindex: -1, style: colourOf(holder) });
  };
  const sockets = layoutOf(node);
  return sockets.map((cores, index) => h("div.socket",
    sockets.length > 1 && h("span.label", `Socket ${index}`),
    cores.map((cpus) => h("div.core", cpus.map(cell)))));
}

const holderLink = (holder, stop) => h("a.holder",
  { href: pageOf(holder), style: colourOf(holder), "data-key": idOf(holder), "data-stop": stop && "" },
  h("b", idOf(holder)), " ", nameOf(holder));

function gpuTile(gpu, node) {
  const holders = node.holders.filter((holder) => holder.gpus.includes(gpu.id));
  const { reading } = gpu;
  const notes = [gpu.drained && "drained", gpu.free && "free", gpu.problem, ...(reading?.outsiders ?? [])];
  return h("div.gpu", { style: holders.length > 0 && colourOf(holders[0]) },
    h("div.words", h("b", `GPU ${gpu.index}`), h("span.dim", gpu.memory_bytes > 0 && size(gpu.memory_bytes))),
    h("span.dim", printable(gpu.model)),
    (reading?.utilization ?? null) !== null && meter("Busy", reading.utilization / 100, `${reading.utilization}%`),
    reading && meter("Memory in use", reading.memory_used_bytes / gpu.memory_bytes, size(reading.memory_used_bytes)),
    holders.map((holder) => holderLink(holder, false)),
    h("span.dim", printable(notes.filter(Boolean).join(", "))));
}

const countedMeter = ({ name, total, free }) => amountMeter(name, total - free, total);

function nodeCard(node) {
  const more = node.holders.length - mostHolders;
  return h("section.card.node", { "data-key": node.name },
    h("div.heading", h("h2", printable(node.name)), badge(tones[node.state], node.state),
      node.drain && badge("paused", node.drain.whole ? "drained" : "partly drained"),
      h("span.dim", printable([node.detail, node.drain?.reason].filter(Boolean).join("; ") || node.cpu_model))),
    h("div.meters.across", bookings([node]), node.counted.map(countedMeter)),
    cpuMap(node),
    node.gpus.length > 0 && h("div.gpus", node.gpus.map((gpu) => gpuTile(gpu, node))),
    node.holders.length > 0 && h("ul.holders",
      node.holders.slice(0, mostHolders).map((holder) => h("li", { "data-key": idOf(holder) },
        holderLink(holder, true), h("span.dim", holder.state === "paused" ? "paused" : amounts(holder)))),
      more > 0 && h("li", h("a", { href: address("jobs", { state: "running" }) }, `and ${counted(more, "more task")}`))));
}

const reservation = (each) => [`${each.id} on ${printable(each.node)}`, printable(
  `${moment(each.begin)} to ${moment(each.end)}, for ${each.users.join(", ") || "maintenance"} ${each.reason}`)];

export async function nodesView({ keys, signal }) {
  const [{ nodes, counted: pooled }, { reservations }] = await Promise.all([
    get("resources", { tree: true }, signal), get("resources", {}, signal)]);
  const first = Math.max(Number(keys.from) || 0, 0);
  const turn = (rel, text, from) => from >= 0 && from < nodes.length &&
    h("a.button", { rel, href: address("nodes", { from }) }, text);
  const key = (kind, text) => h("span", h(`span.cpu${kind}`), text);
  return [
    h("div.heading", h("h1", "Nodes"), h("span.dim", counted(nodes.length, "node")),
      h("div.legend", key("", "free"), key(".booked", "booked"), key(".pinned", "pinned"), key(".drained", "drained")),
      turn("prev", "Previous", first - nodesOnPage), turn("next", "Next", first + nodesOnPage)),
    nodes.length > 0 ? h("div.nodes", nodes.slice(first, first + nodesOnPage).map(nodeCard)) : empty("No node has joined."),
    pooled.length > 0 && card("Counted resources", h("div.meters.across", pooled.map(countedMeter))),
    reservations.length > 0 && card("Reservations", facts(reservations.map(reservation))),
  ];
}
