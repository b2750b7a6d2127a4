// Small parts that every view uses. A string always becomes text; only `Html` takes the server's escaped markup.

const { html, render, createContext, useContext, useEffect, useErrorBoundary, useLayoutEffect, useRef, useState } = htmPreact;

const NUMBERS = new Intl.NumberFormat("en");
const number = (value) => NUMBERS.format(value);
const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
const spaced = (name) => name.replaceAll("_", " ");
const sum = (values) => values.reduce((total, value) => total + value, 0);
const tokensOf = (usage) => usage.input_tokens + usage.output_tokens;
const cachedShare = (usage) => usage.cached_tokens != null && `${Math.round((100 * usage.cached_tokens) / (usage.input_tokens || 1))}% of input cached`;
const joined = (...facts) => facts.filter(Boolean).join(" · ");

function shorten(text, length) {
  const letters = [...text.slice(0, length * 2 + 1)];
  return letters.length > length ? `${letters.slice(0, length - 1).join("")}…` : text;
}

const shortId = (run) => (/^[0-9a-f-]{36}$/.test(run) ? run.slice(0, 8) : shorten(run, 24));

function duration(seconds) {
  if (seconds < 60) return `${Math.max(seconds, 0).toFixed(1)} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${Math.floor(seconds % 60)} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor((seconds % 3600) / 60)} min`;
}

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

const Html = ({ tag = "div", markup, ...rest }) => html`<${tag} ...${rest} dangerouslySetInnerHTML=${{ __html: markup }} />`;
const Badge = ({ kind, children }) => (kind ? html`<span class="badge" data-kind=${kind}>${children ?? kind}</span>` : null);
const Empty = ({ children }) => html`<p class="empty">${children}</p>`;
const Heading = ({ children }) => html`<h2 class="phase">${children}</h2>`;
const Plain = ({ children }) => html`<pre class="plain">${children}</pre>`;
const Output = ({ children }) => html`<pre class="plain bounded" tabindex="0">${children}</pre>`;
const Notice = ({ kind, children }) => (children ? html`<p class="notice" data-kind=${kind}>${children}</p>` : null);

// A disclosure whose content is built only while it is open. It stays open when its card moves or is drawn anew.
const opened = new Set();
function Fold({ id, kind = "", title, startsOpen = false, children }) {
  const [, redraw] = useState();
  const open = opened.has(id) !== startsOpen;
  function toggle(event) {
    event.preventDefault();
    opened.has(id) ? opened.delete(id) : opened.add(id);
    redraw({});
  }
  return html`<details class=${kind} open=${open}>
    <summary onClick=${toggle}>${title}</summary>
    ${open && html`<div class="inside">${children()}</div>`}
  </details>`;
}

function Table({ kind, headings, rows }) {
  return html`<div class="scroll" tabindex="0"><table class=${kind}>
    <thead><tr>${headings.map((text) => html`<th scope="col">${text}</th>`)}</tr></thead>
    <tbody>${rows.map((cells) => html`<tr>${cells.map((cell, at) => html`<td data-label=${headings[at]}>${cell}</td>`)}</tr>`)}</tbody>
  </table></div>`;
}

// Any JSON value, as names and values in place of braces and escapes.
function Value({ of, depth = 0 }) {
  if (of === null || typeof of !== "object") {
    const text = String(of);
    return text.includes("\n") ? html`<${Plain}>${text}<//>` : html`<span class="value">${text}</span>`;
  }
  const entries = Object.entries(of);
  if (!entries.length || depth > 8) return html`<code>${JSON.stringify(of)}</code>`;
  const inner = (each) => html`<${Value} of=${each} depth=${depth + 1} />`;
  if (Array.isArray(of)) return html`<ol class="values">${of.map((each) => html`<li>${inner(each)}</li>`)}</ol>`;
  return html`<dl class="values">${entries.map(([name, each]) => html`<dt>${name}</dt><dd>${inner(each)}</dd>`)}</dl>`;
}

function Dialog({ title, close, children }) {
  const element = useRef();
  useLayoutEffect(() => {
    element.current.showModal();
    element.current.querySelector("mark")?.scrollIntoView({ block: "center" });
  }, []);
  const onBackdrop = (event) => event.target === element.current && element.current.close();
  return html`<dialog ref=${element} aria-label=${title} onClose=${close} onClick=${onBackdrop}><div>
    <header><h2>${title}</h2><button type="button" onClick=${() => element.current.close()}>Close</button></header>
    ${children}
  </div></dialog>`;
}

// Runs of neighbours with the same key. An item without a key stands alone.
function neighbours(items, keyOf) {
  const groups = [];
  for (const item of items) {
    if (keyOf(item) && groups.length && keyOf(groups.at(-1)[0]) === keyOf(item)) groups.at(-1).push(item);
    else groups.push([item]);
  }
  return groups;
}

// An agent has the same colour in every view of its run.
const colourOf = (report, agent) => ({ "--hue": (250 + Math.max(report.agents.indexOf(agent), 0) * 137.5) % 360 });
