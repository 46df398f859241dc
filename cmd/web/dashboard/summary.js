// How busy the instance is, at a glance.
import { h, meter } from "./dom.js";
import { number, size, sum } from "./format.js";

export const amountMeter = (label, booked, total, show = number) =>
  total > 0 && meter(label, booked / total, `${show(booked)} of ${show(total)}`);

// By the holders, because what is drained or reserved is neither booked nor free.
export function bookings(nodes) {
  const holders = nodes.flatMap((node) => node.holders);
  const running = holders.filter((holder) => holder.state === "running");
  const cards = sum(nodes, (node) => new Set(node.holders.flatMap((holder) => holder.gpus)).size);
  return [
    amountMeter("CPUs", sum(running, (holder) => holder.cpus), sum(nodes, (node) => node.cpus)),
    amountMeter("Memory", sum(holders, (holder) => holder.memory_bytes), sum(nodes, (node) => node.memory_bytes), size),
    amountMeter("GPUs", cards, sum(nodes, (node) => node.gpus.length)),
  ];
}

export function summary(status, nodes) {
  const tile = (state, label) => h("div.card.tile", { "data-state": state },
    h("span.label", label), h("strong", number(status[state])));
  return h("div.summary",
    tile("running", "Running"), tile("pending", "Pending"), tile("held", "Held"),
    h("div.card.meters", { role: "group", "aria-label": "Booked" },
      bookings(nodes.filter((node) => node.state !== "unreachable"))));
}
