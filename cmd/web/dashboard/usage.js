// What each user has booked, and how much of that was used.
import { get } from "./api.js";
import { bar, choices, empty, h, table } from "./dom.js";
import { address, number, percent, printable, sum } from "./format.js";

const periods = { "1d": "last day", "7d": "last week", "30d": "last month", all: "all time" };

const hours = (seconds) => number(+(seconds / 3600).toPrecision(3));

function usageTable(heading, rows, label) {
  const total = sum(rows, (row) => row.cpu_s) || 1;
  const line = (row) => h("tr",
    h("td.name", label(row)),
    h("td.note", h("div.progress", bar(row.cpu_s / total), h("span", percent(row.cpu_s / total)))),
    [row.cpu_s, row.gpu_s, row.memory_byte_s / 2 ** 30].map((seconds) => h("td.number", hours(seconds))),
    h("td.number", row.cpu_efficiency === null ? "" : percent(row.cpu_efficiency)));
  return h("section.card.flush", rows.length === 0 ? empty("Nothing has run in this time.") : table(
    [heading, "Part of all CPU time", "#CPU hours", "#GPU hours", "#Memory, G hours", "#CPU used"], rows.map(line)));
}

export async function usageView({ keys, signal }) {
  const period = Object.hasOwn(periods, keys.since) ? keys.since : "7d";
  const since = period === "all" ? "" : period;
  const [users, times] = await Promise.all(["user", since ? "day" : "month"].map(
    async (by) => (await get("usage", { since, by }, signal)).usage));
  const userLink = ({ user }) => h("a", { href: address("jobs", { user, state: "all" }), "data-stop": "" }, printable(user));
  return [
    h("div.heading", h("h1", "Usage"), h("span.dim", "What was booked"),
      choices("Period", Object.entries(periods).map(([key, text]) => [text, address("usage", { since: key }), key === period]))),
    usageTable("User", users.sort((one, other) => other.cpu_s - one.cpu_s), userLink),
    times.length > 0 && usageTable(since ? "Day" : "Month", times.reverse(), (row) => row.period),
  ];
}
