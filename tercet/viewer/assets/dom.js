"use strict";
// Building elements. A string always becomes a text node; only `rendered` takes the server's escaped HTML.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes || {})) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.entries(value).forEach(([key, v]) => element.style.setProperty(key, v));
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return element;
}

function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  return fill(element, attributes, children);
}

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function rendered(selector, html) {
  const element = h(selector);
  element.innerHTML = html;
  return element;
}

// A disclosure whose content is built when it is first opened.
function lazy(selector, summary, build) {
  const details = h(`details${selector}`, null, h("summary", null, summary));
  details.addEventListener("toggle", () => details.append(h(".inside", null, build())), { once: true });
  return details;
}

const number = (value) => value.toLocaleString("en");
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const shorten = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);
const spaced = (name) => name.replaceAll("_", " ");
const badge = (text) => text && h("span.badge", { "data-kind": text }, text) || null;
const empty = (text) => h("p.empty", null, text);
const tokensOf = (usage) => usage.input_tokens + usage.output_tokens;

const hues = new Map();
function colour(name) {
  if (!hues.has(name)) hues.set(name, (250 + hues.size * 137.5) % 360);
  return { "--hue": hues.get(name) };
}

function table(headings, rows) {
  const head = h("thead", null, h("tr", null, headings.map((text) => h("th", { scope: "col" }, text))));
  const body = h("tbody", null, rows.map((cells) => h("tr", null, cells.map((cell) => h("td", null, cell)))));
  return h(".scroll", null, h("table", null, head, body));
}
