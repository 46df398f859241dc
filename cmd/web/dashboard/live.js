// Tells when something has happened. Views fetch what they show, so the events need no reading.
import { stream } from "./api.js";

const retryMs = 2000;

export async function watch(signal, onChange, onLink) {
  while (!signal.aborted) {
    let linked = false;
    await stream("events", { follow: true, last: 0 }, signal, (text) => {
      if (!linked) onLink((linked = true));
      if (!text.startsWith(":")) onChange();
    }).catch(() => {}); // the view's own request reports the cause
    if (signal.aborted) return;
    onLink(false);
    onChange();
    await new Promise((wake) => setTimeout(wake, retryMs));
  }
}
