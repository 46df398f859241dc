// The end of a log, as it grows.
import { stream } from "./api.js";
import { h } from "./dom.js";

export const lastLines = 1000;
const mostCharacters = 200_000;

// Without a terminal's colours, and with only the last of what a progress bar drew on a line.
const plain = (text) => text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, "").split("\n")
  .map((line) => line.split("\r").findLast(Boolean) ?? "").join("\n");

let current = { signal: null };

// The same pane for as long as the page and the attempt are the same.
export function logPane(id, attempt, error, signal) {
  if (current.signal === signal && current.attempt === attempt) return current.pane;
  current.stop?.abort();
  const stop = new AbortController();
  const pane = h("pre.log", {
    "data-key": (current.serial ?? 0) + 1, "data-own": "", tabindex: 0, role: "log", "aria-label": "Log",
    "data-empty": "No output yet.",
  });
  current = { signal, attempt, pane, stop, serial: +pane.dataset.key };
  follow(pane, id, error, AbortSignal.any([signal, stop.signal]));
  return pane;
}

async function follow(pane, id, error, signal) {
  let text = "";
  let due = false;
  const draw = () => {
    const atEnd = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 8;
    due = false;
    pane.textContent = plain(text);
    if (atEnd) pane.scrollTop = pane.scrollHeight;
  };
  try {
    await stream(`jobs/${id}/logs`, { lines: lastLines, follow: true, error }, signal, (piece) => {
      text = (text + piece).slice(-mostCharacters);
      if (!due) setTimeout(draw, 100);
      due = true;
    });
    pane.dataset.empty = "It wrote nothing.";
  } catch (failure) {
    if (signal.aborted) return;
    pane.dataset.empty = failure.message;
    // One that broke off, unlike one that was refused, is begun again at the next refresh.
    if (!failure.status || failure.status >= 503) current.signal = null;
  }
}
