// Values as people read them, in the forms of the command line.
import { queryOf } from "./api.js";
import { h } from "./dom.js";

export const unfinished = ["running", "paused", "pending", "held"];
export const states = [...unfinished, "succeeded", "failed", "cancelled", "skipped"];

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const percent = (share) => `${Math.round(100 * share)}%`;
export const sum = (list, of) => list.reduce((total, each) => total + of(each), 0);
export const address = (page, keys = {}) => `#/${page}${queryOf(keys)}`;

// Control characters and direction overrides could make one name pass for another.
export const printable = (text) => text.replace(/[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu,
  (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

export function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), 5);
  const value = bytes / 1024 ** power;
  return `${+value.toFixed(value < 10 ? 1 : 0)}${"BKMGTP"[power]}`;
}

export function duration(seconds) {
  if (seconds > 0 && seconds < 1) return `${Math.round(seconds * 1000)}ms`;
  const whole = Math.max(Math.round(seconds), 0);
  const parts = [[whole / 86400, "d"], [whole / 3600 % 24, "h"], [whole / 60 % 60, "m"], [whole % 60, "s"]];
  const first = parts.findIndex(([count]) => count >= 1);
  if (first < 0) return "0s";
  return parts.slice(first, first + 2).filter(([count]) => count >= 1)
    .map(([count, unit]) => Math.floor(count) + unit).join("");
}

// Swedish dates are ISO's, in the local time zone.
export const moment = (time) => time && new Date(time).toLocaleString("sv");
export const ago = (time) => `${duration(Math.floor((Date.now() - Date.parse(time)) / 1000))} ago`;

// The numbers of a text such as 0-3,8.
export function numbersIn(ranges) {
  return (ranges || "").split(",").filter(Boolean).flatMap((range) => {
    const [first, last = first] = range.split("-").map(Number);
    return Array.from({ length: last - first + 1 }, (_, index) => first + index);
  });
}

export const idOf = ({ id, task }) => ((task ?? null) === null ? `${id}` : `${id}.${task}`);
export const pageOf = (job) => `#/job/${idOf(job)}`;
export const isArray = (job) => job.array !== null && job.task === null;
export const nameOf = (job) => h("bdi", printable(job.name));
export const badge = (state, text = state) => h("span.badge", { "data-state": state }, text);

export function amounts({ cpus, memory_bytes: memory, gpus }) {
  const cards = gpus.length ?? gpus;
  return [cpus && counted(cpus, "CPU"), memory && size(memory), cards && counted(cards, "GPU")]
    .filter(Boolean).join(" · ");
}

export function secondsRun(job) {
  if (!job.started_at) return null;
  if (!isArray(job) && job.usage.run_s !== null) return job.usage.run_s;
  if (job.state === "paused") return null;
  return ((Date.parse(job.ended_at) || Date.now()) - Date.parse(job.started_at)) / 1000;
}

export function outcome(job) {
  if (job.reason === "exit" && job.exit_code !== null) return `exit code ${job.exit_code}`;
  if (job.reason === "signal" && job.signal !== null) return `signal ${job.signal}`;
  return printable([job.reason?.replaceAll("_", " "), job.detail].filter(Boolean).join(": "));
}
