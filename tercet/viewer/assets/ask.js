// The answers with the support of each sentence, their plans and their sources, up to the position.

const SUPPORT = {
  supported: "A source bears this out.",
  unsupported: "No source bears this out.",
  unchecked: "This could not be checked.",
};

function questionsOf(turns) {
  const starts = turns.flatMap((turn, place) => (turn.phase === "start" ? [place] : []));
  return starts.map((start, place) => turns.slice(start, starts[place + 1]));
}

const answerOf = (question) => question.find((turn) => turn.phase === "solve");
const quotesOf = (entry) => [entry, ...(entry.more_quotes ?? [])].filter((each) => each.quote);

function Passage({ source, quotes = [] }) {
  const parts = [];
  let end = 0;
  const places = quotes.map((quote) => [source.text.indexOf(quote), quote]).sort(([a], [b]) => a - b);
  for (const [start, quote] of places) {
    if (start < end) continue;
    parts.push(source.text.slice(end, start), html`<mark>${quote}</mark>`);
    end = start + quote.length;
  }
  return html`<p class="faint location">${source.location}</p><${Plain}>${parts}${source.text.slice(end)}<//>`;
}

// The passages behind one sentence (`entry`), or one cited `source` with all that the answer quotes from it.
function Evidence({ turn, entry, source, close }) {
  const quotes = (entry ? [entry] : turn.support ?? []).flatMap(quotesOf);
  const ids = source ? [source] : [entry.source, ...quotes.map((quote) => quote.source)];
  return html`<${Dialog} title=${source ? `Source ${source}` : SUPPORT[entry.status]} close=${close}>
    ${entry && html`<p><${Badge} kind=${entry.status} /> ${entry.sentence}</p><${Notice}>${entry.reason}<//>`}
    ${turn.sources.filter((each) => ids.includes(each.id)).map((each) => html`<h3>[${each.id}] ${each.title}</h3>
      <${Passage} source=${each} quotes=${quotes.filter((quote) => quote.source === each.id).map((quote) => quote.quote)} />`)}
  <//>`;
}

function Answer({ turn }) {
  const [shown, show] = useState(null);
  function open(event) {
    const source = Number(event.target.closest("[data-source]")?.dataset.source) || null;
    const entry = turn.support?.[event.target.closest("[data-support]")?.dataset.support];
    if (source || entry) show({ source, entry });
  }
  function onKey(event) {
    if (!["Enter", " "].includes(event.key) || !event.target.matches(".sentence")) return;
    event.preventDefault();
    open(event);
  }
  const explain = ({ target }) => target.matches(".sentence") && (target.title = SUPPORT[target.dataset.kind]);
  return html`<${Html} class="body document" markup=${turn.html} onClick=${open} onKeyDown=${onKey} onMouseOver=${explain} />
    ${(turn.notes ?? []).filter((note) => !turn.text.includes(note)).map((note) => html`<${Notice}>${note}<//>`)}
    ${shown && html`<${Evidence} turn=${turn} ...${shown} close=${() => show(null)} />`}`;
}

// A result whose cells themselves hold the separator cannot be cut into columns with certainty, and stays text.
function Rows({ turn }) {
  const [header, ...rest] = turn.rows, note = rest.at(-1)?.[0].startsWith("(The result is partial") && rest.pop();
  if (!rest.length || rest.some((row) => row.length !== header.length)) return html`<${Plain}>${turn.text}<//>`;
  return html`<${Table} kind="rows" headings=${header} rows=${rest} /><${Notice}>${note && note[0]}<//>`;
}

function Support({ turn }) {
  const [shown, show] = useState(null), counts = groupBy(turn.support, (entry) => entry.status);
  const evidence = (entry) => html`<button data-link onClick=${() => show({ entry })}>
    ${entry.quote ? `“${shorten(entry.quote, 200)}”${entry.source ? ` [${entry.source}]` : ""}` : entry.reason || SUPPORT[entry.status]}</button>`;
  const title = html`Support for each sentence ${[...counts].map(([kind, own]) => html` <${Badge} kind=${kind}>${own.length} ${kind}<//>`)}`;
  return html`<ul class="cited">${turn.sources.filter((source) => source.cited).map((source) => html`
      <li><button data-link onClick=${() => show({ source: source.id })}>[${source.id}] ${source.title}</button></li>`)}</ul>
    ${counts.size > 0 && html`<${Fold} id="support ${turn.number}" kind="support" title=${title}>${() => html`
      <${Table} kind="stacked" headings=${["Sentence", "Support", "Evidence"]}
        rows=${turn.support.map((entry) => [entry.sentence, html`<${Badge} kind=${entry.status} />`, evidence(entry)])} />`}<//>`}
    ${shown && html`<${Evidence} turn=${turn} ...${shown} close=${() => show(null)} />`}`;
}

// Each question of the conversation, with what `children` shows of it.
function Questions({ children }) {
  return questionsOf(useContext(Run).turns).map((question) => html`
    <section class="exchange" key=${question[0].number} data-turn=${question[0].number}>
      <p class="lead">${question[0].text}</p>${children(question, answerOf(question))}
    </section>`);
}

const AnswerTab = () => html`<${Questions}>${(question, turn) => (turn
  ? html`<div class="card answer"><${Answer} turn=${turn} /><${Support} turn=${turn} /></div>`
  : html`<${Empty}>There is no answer at this point.<//>`)}<//>`;

// The steps as they were planned, each with how it stood at the position.
function stepsOf(question, { report, live }) {
  const planned = question.flatMap((turn) => turn.steps ?? []), atEnd = question.at(-1).number === report.count;
  const finished = new Map(question.filter((turn) => turn.phase === "worker").map((turn) => [turn.id, turn]));
  const isSentOut = atEnd && report.next?.includes("worker");
  const flying = new Set(atEnd ? live.flights.map((flight) => flight.about) : []);
  return planned.map((step) => {
    const done = finished.get(step.id), isReady = step.needs.every((id) => finished.has(id));
    let status = "pending";
    if (done) status = done.status;
    else if (flying.has(step.id)) status = "running";
    else if (isSentOut && isReady) status = report.run.status;
    return { ...step, status, done };
  });
}

const PlanTab = () => html`<${Questions}>${(question) => html`<${Plan} question=${question} />`}<//>`;

function Plan({ question }) {
  const steps = stepsOf(question, useContext(Run));
  if (!steps.length) return html`<${Empty}>There is no plan at this point.<//>`;
  return html`<${PlanGraph} steps=${steps} />
    ${steps.map(({ done, ...step }) => html`<div class="card planned" key=${step.id}>
      <header><strong>#${step.id} ${step.tool}</strong><${Badge} kind=${step.status} />
        ${done && html`<${Link} class="number" to=${toTurn(done)}>#${done.number}<//>`}</header>
      <${Output}>${step.input}<//>
      ${done && done.input !== step.input && html`<h4>As sent</h4><${Output}>${done.input}<//>`}
      ${done?.text && html`<h4>Result</h4><${Body} turn=${done} />`}
    </div>`)}`;
}

const SourcesTab = () => html`<${Questions}>${(question, turn) => html`<${Sources} turn=${turn} />`}<//>`;

function Sources({ turn }) {
  if (!turn?.sources?.length) return html`<${Empty}>No sources at this point.<//>`;
  const quotes = (turn.support ?? []).flatMap(quotesOf);
  return turn.sources.map((source) => html`<${Fold} id="source ${turn.number} ${source.id}" kind="card"
    title=${html`[${source.id}] ${source.title} <${Badge} kind=${source.cited && "cited"} />`}>
    ${() => html`<${Passage} source=${source} quotes=${quotes.filter((each) => each.source === source.id).map((each) => each.quote)} />`}
  <//>`);
}
