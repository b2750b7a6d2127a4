// An answer with the support of each sentence, its plan and its sources, for the question at the position.

const SUPPORT = {
  supported: "A source bears this out.",
  unsupported: "No source bears this out.",
  unchecked: "This could not be checked.",
};

const questionAt = (turns) => turns.slice(Math.max(turns.findLastIndex((turn) => turn.phase === "start"), 0));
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
  function piece({ html: markup, support }) {
    if (support === null) return html`<${Html} tag="span" markup=${markup} />`;
    const { status } = turn.support[support];
    return html`<${Html} tag="span" class="sentence" data-kind=${status} data-support=${support} title=${SUPPORT[status]}
      tabindex="0" markup=${markup} />`;
  }
  return html`<div class="body" onClick=${open} onKeyDown=${onKey}>
      ${turn.pieces ? html`<p>${turn.pieces.map(piece)}</p>` : html`<${Html} markup=${turn.html} />`}
    </div>
    ${(turn.notes ?? []).filter((note) => !turn.text.includes(note)).map((note) => html`<${Notice}>${note}<//>`)}
    ${shown && html`<${Evidence} turn=${turn} ...${shown} close=${() => show(null)} />`}`;
}

// A result whose cells themselves hold the separator cannot be cut into columns with certainty, and stays text.
function Rows({ turn }) {
  const [header, ...rest] = turn.rows, note = rest.at(-1)?.[0].startsWith("(The result is partial") && rest.pop();
  if (!rest.length || rest.some((row) => row.length !== header.length)) return html`<${Plain}>${turn.text}<//>`;
  return html`<${Table} kind="rows" headings=${header} rows=${rest} /><${Notice}>${note && note[0]}<//>`;
}

function AnswerTab() {
  const question = questionAt(useContext(Run).turns), turn = question.find((each) => each.phase === "solve");
  const [entry, show] = useState(null);
  if (!turn) return html`<${Empty}>There is no answer at this point.<//>`;
  const evidence = (each) => html`<button data-link onClick=${() => show(each)}>${each.quote ? `“${shorten(each.quote, 200)}”${each.source ? ` [${each.source}]` : ""}` : each.reason || SUPPORT[each.status]}</button>`;
  return html`<p class="lead">${question[0].text}</p>
    <div class="card answer"><${Body} turn=${turn} /></div>
    ${turn.support?.length > 0 && html`<${Heading}>Support<//>
      <${Table} kind="stacked" headings=${["Sentence", "Support", "Evidence"]}
        rows=${turn.support.map((each) => [each.sentence, html`<${Badge} kind=${each.status} />`, evidence(each)])} />`}
    ${entry && html`<${Evidence} turn=${turn} entry=${entry} close=${() => show(null)} />`}`;
}

// The steps as they were planned, each with how it stood at the position.
function stepsAt({ report, turns, atEnd, live }) {
  const question = questionAt(turns), planned = question.flatMap((turn) => turn.steps ?? []);
  const finished = new Map(question.filter((turn) => turn.phase === "worker").map((turn) => [turn.id, turn]));
  const isSentOut = atEnd && report.next?.includes("worker");
  const flying = new Set(atEnd ? live.flights.map((flight) => flight.about) : []);
  // A worker may run a chain of steps, which reach the state together: those before its present one have answered.
  const answered = new Set();
  const noteAnswered = (step) => step?.needs.filter((id) => !answered.has(id)).forEach((id) => {
    answered.add(id);
    noteAnswered(planned.find((each) => each.id === id));
  });
  planned.filter((step) => flying.has(step.id)).forEach(noteAnswered);
  return planned.map((step) => {
    const done = finished.get(step.id), isReady = step.needs.every((id) => finished.has(id));
    let status = "pending";
    if (done) status = done.status;
    else if (flying.has(step.id)) status = "running";
    else if (answered.has(step.id)) status = "ok";
    else if (isSentOut && isReady) status = report.run.status;
    return { ...step, status, done };
  });
}

function PlanTab() {
  const steps = stepsAt(useContext(Run));
  if (!steps.length) return html`<${Empty}>There is no plan at this point.<//>`;
  return html`<${PlanGraph} steps=${steps} />
    ${steps.map(({ done, ...step }) => html`<div class="card planned" key=${step.id}>
      <header><strong>#${step.id} ${step.tool}</strong><${Badge} kind=${step.status} />
        ${done && html`<${Link} class="number" to=${toTurn(done)}>#${done.number}<//>`}</header>
      <pre class="plain bounded" tabindex="0">${step.input}</pre>
      ${done && done.input !== step.input && html`<h4>As sent</h4><pre class="plain bounded" tabindex="0">${done.input}</pre>`}
      ${done?.text && html`<h4>Result</h4><${Body} turn=${done} />`}
    </div>`)}`;
}

function SourcesTab() {
  const turn = questionAt(useContext(Run).turns).find((each) => each.phase === "solve");
  if (!turn?.sources?.length) return html`<${Empty}>No sources at this point.<//>`;
  const quotes = (turn.support ?? []).flatMap(quotesOf);
  return turn.sources.map((source) => html`<${Fold} id="source ${turn.number} ${source.id}" kind="card"
    title=${html`[${source.id}] ${source.title} <${Badge} kind=${source.cited && "cited"} />`}>
    ${() => html`<${Passage} source=${source} quotes=${quotes.filter((each) => each.source === source.id).map((each) => each.quote)} />`}
  <//>`);
}
