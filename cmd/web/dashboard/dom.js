// Building and updating the page. Text only ever becomes a text node, never markup.

// As in h("a.button.quiet", { href }, "Next"). Attributes and children that are false or missing
// are left out.
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  if (rest[0]?.constructor === Object) {
    for (const [name, value] of Object.entries(rest.shift())) {
      if (isShown(value)) setAttribute(element, name, value);
    }
  }
  element.append(...rest.flat(Infinity).filter(isShown));
  return element;
}

const isShown = (value) => (value ?? false) !== false;

// The content security policy refuses a style that is set as an attribute.
function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value;
  else element.setAttribute(name, value);
}

const keyOf = (node) => `${node.nodeName} ${node.dataset?.key ?? ""}`;

// Gives `parent` these children, keeping the nodes that it has, and so the focus and the selection.
// A node stands for another of its name and data-key. One with data-own looks after itself.
export function patch(parent, wanted) {
  const unused = Map.groupBy(parent.childNodes, keyOf);
  const pairs = wanted.map((fresh) => [unused.get(keyOf(fresh))?.shift(), fresh]);
  for (const stale of [...unused.values()].flat()) stale.remove();
  let next = parent.firstChild;
  for (const [old, fresh] of pairs) {
    if (old && old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old) update(old, fresh);
  }
}

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return;
  }
  if ("own" in old.dataset) return;
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) setAttribute(old, name, value);
  }
  if (old.matches("input:not(:focus)")) old.value = fresh.value;
  patch(old, [...fresh.childNodes]);
}

export const card = (title, ...content) => h("section.card", { "data-key": title }, h("h2", title), content);
export const empty = (text) => h("p.empty", text);

// `share` is from 0 to 1.
export function meter(label, share, text) {
  return h("div.meter",
    h("div.words", h("span", label), h("span.figure", text)),
    bar(share));
}

export const bar = (share) =>
  h("div.track", { "aria-hidden": "true" }, h("div.fill", { style: `width: ${100 * Math.min(share || 0, 1)}%` }));

// A heading that starts with # is that of a column of numbers.
export function table(headings, rows) {
  const heading = (text) => h(text.startsWith("#") ? "th.number" : "th", { scope: "col" }, text.replace("#", ""));
  return h("div.scroll", h("table", h("thead", h("tr", headings.map(heading))), h("tbody", rows)));
}

// Each is [label, href, whether it is the one shown, an optional count].
export function choices(label, entries) {
  return h("nav.choices", { "aria-label": label }, entries.map(([text, href, current, count]) =>
    h("a", { href, "aria-current": current && "true" }, text, count && h("span.count", count))));
}

export function facts(entries) {
  return h("dl", entries.filter(([, value]) => isShown(value) && value !== "")
    .map(([name, value]) => [h("dt", name), h("dd", value)]));
}
