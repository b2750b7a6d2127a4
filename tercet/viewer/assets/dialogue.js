// The conversation: one card for each turn, then the finished calls that are no turn yet, then the calls in flight.

const phaseOf = (turn) => joined(turn.phase, turn.round && `round ${turn.round}`, turn.candidate && `candidate ${turn.candidate}`);
const initials = (name) => /^#(E\d+)/.exec(name)?.[1] ?? name.split(/\s+/).slice(0, 3).map((word) => [...word][0]).join("").toUpperCase();

function Body({ turn }) {
  const value = turn.data ?? turn.value;
  if (turn.sources && turn.phase === "solve") return html`<${Answer} turn=${turn} />`;
  if (turn.report) return html`<p class="body">${turn.report.reason}</p>`;
  if (turn.rows) return html`<${Rows} turn=${turn} />`;
  if (value != null) return html`<div class="body"><${Value} of=${value} /></div>`;
  return turn.text ? html`<${Html} class="body" markup=${turn.html} />` : null;
}

function Card({ agent, facts, marks, link, children }) {
  const { report } = useContext(Run);
  return html`<article class="turn" style=${colourOf(report, agent)}>
    <span class="avatar" aria-hidden="true">${initials(agent)}</span>
    <div class="card">
      <header><strong>${agent}</strong>${facts && html`<span class="faint">${facts}</span>`}${marks}${link}</header>
      ${children}
    </div>
  </article>`;
}

// `texts` are given for a turn of another run, which has no calls or numbers here.
function Turn({ turn, texts }) {
  const { report } = useContext(Run), id = `${texts ? "parent" : report.run.run} ${turn.number}`;
  const calls = texts ? [] : (turn.calls ?? []).map((call) => report.calls[call]);
  const requested = turn.number ? [] : calls.flatMap((call) => call.tool_calls ?? []);
  const made = Array.isArray(turn.files) ? turn.files : [];
  const changes = Array.isArray(turn.files) || turn.number === 1 ? [] : Object.entries(turn.files ?? {});
  const marks = html`<${Badge} kind=${turn.status ?? turn.report?.verdict} />
    <${Badge} kind=${turn.fresh && "fresh attempt"} /><${Badge} kind=${turn.undone && "undone"} />
    <${Badge} kind=${turn.data != null && "typed"} /><${Badge} kind=${turn.by_person && "a person"} />`;
  const link = turn.number && !texts && html`
    <${Link} class="number" to=${{ tab: null, at: turn.number }} aria-label="Turn ${turn.number}">#${turn.number}<//>`;
  return html`<${Card} agent=${turn.agent} facts=${turn.to ? `to ${turn.to}` : CHOSEN_BY[turn.chosen_by]} marks=${marks} link=${link}>
    ${turn.input && html`<pre class="plain bounded input" tabindex="0">${turn.input}</pre>`}
    ${[...(turn.tool_uses ?? []).filter((use) => !use.handoff || use.said), ...requested].map((use) => html`<${ToolUse} use=${use} />`)}
    ${turn.inner && html`<${Fold} id="${id} inner" kind="inner" title="The team's deliberation · ${plural(turn.inner.length, "message")}">
      ${() => turn.inner.map((each) => html`<${Turn} turn=${each} />`)}<//>`}
    <${Body} turn=${turn} />
    ${turn.handoff && html`<p class="handoff">Hands off to <strong>${turn.handoff}</strong></p>`}
    ${turn.phase === "worker" && turn.notes?.map((note) => html`<${Notice}>${note}<//>`)}
    ${turn.steps && calls.length > 0 && html`<${Fold} id="${id} reply" title="The reply as it was written">
      ${() => html`<${Plain}>${calls.at(-1).reply}<//>`}<//>`}
    <${Notice}>${turn.refused && `Not used: ${turn.refused}`}<//>
    ${turn.cut && html`<${Fold} id="${id} cut" title="Text removed from the reply">${() => html`<${Plain}>${turn.cut}<//>`}<//>`}
    ${turn.sources && turn.phase !== "solve" && html`<${Fold} id="${id} sources" title=${plural(turn.sources.length, "source")}>
      ${() => turn.sources.map((source) => html`<h4>${source.title}</h4><${Passage} source=${source} />`)}<//>`}
    ${made.length > 0 && html`<p class="made">${made.map((name) => html`
      <${Link} to=${{ tab: "Files", file: name }}>${name}<//>`)}</p>`}
    ${turn.report && html`<${Fold} id="${id} checks" kind="checks" title=${plural(turn.report.checks.length, "check")}>
      ${() => html`<${Checks} checks=${turn.report.checks} />`}<//>`}
    ${changes.map(([name, version]) => html`
      <${Fold} key=${name} id="${id} ${name}" kind="change" title=${html`<${ChangeTitle} name=${name} version=${version} />`}>
        ${() => html`<${Change} version=${version} texts=${texts} />`}<//>`)}
    ${calls.map((call) => html`<${Call} key=${call.id} call=${call} />`)}
  <//>`;
}

function Flight({ flight }) {
  const { live } = useContext(Run);
  const marks = html`<${Badge} kind="running">${flight.text ? "writing" : "thinking"} · ${duration(live.now - flight.started)}<//>`;
  return html`<${Card} agent=${flight.agent} facts=${joined(flight.phase, flight.about)} marks=${marks}>
    <p class="streamed">${flight.text}</p>
  <//>`;
}

// Draws more of the earlier turns, and keeps the one that was first where it is on the screen.
function Earlier() {
  const { first, showFrom, turns } = useContext(Run), held = useRef();
  const drawnFrom = turns.find((turn) => turn.number >= first)?.number ?? 1;
  const topOf = (at) => document.querySelector(`[data-turn="${at}"]`)?.getBoundingClientRect().bottom ?? 0;
  useLayoutEffect(() => {
    if (held.current) scrollBy(0, topOf(held.current.turn) - held.current.top);
    held.current = null;
  }, [drawnFrom]);
  function more() {
    held.current = { turn: drawnFrom, top: topOf(drawnFrom) };
    showFrom(drawnFrom - WINDOW);
  }
  return drawnFrom > 1 && html`<p class="more"><button onClick=${more}>Show earlier turns (${number(drawnFrom - 1)})</button></p>`;
}

function Later() {
  const { report, position, atEnd } = useContext(Run);
  return !atEnd && html`<p class="more">
    <button onClick=${() => go({ at: position + WINDOW < report.count ? position + WINDOW : null })}>
      Show later turns (${number(report.count - position)})
    </button>
    ${!EMBEDDED && html`<${Fork} label="Fork from here…" />`}
  </p>`;
}

function Dialogue() {
  const { report, turns, first, atEnd, position, live } = useContext(Run);
  const drawn = [...turns.filter((turn) => turn.number >= first), ...(atEnd ? report.pending : [])];
  const flights = atEnd ? live.flights : [];
  const hasPhases = report.run.workflow !== "chat";
  if (!drawn.length && !flights.length) return html`<${Empty}>Nothing has been said.<//>`;
  return html`<${Earlier} />
    <ol class="dialogue">
      ${drawn.map((turn, index) => html`
        <li key=${turn.calls[0] ?? turn.number} data-turn=${turn.number} class=${turn.number === position && !atEnd ? "current" : ""}>
          ${hasPhases && (index === 0 || phaseOf(drawn[index - 1]) !== phaseOf(turn)) && html`<${Heading}>${phaseOf(turn)}<//>`}
          <${Turn} turn=${turn} />
        </li>`)}
      ${flights.map((flight) => html`<li key=${flight.id} class="flight"><${Flight} flight=${flight} /></li>`)}
    </ol>
    <${Later} />`;
}

// A fork and its parent, from the turn at which they part.
function ParentTab() {
  const { report, position, atEnd } = useContext(Run), { parent } = report;
  function side(title, run, count, turns, texts) {
    const shown = turns.filter((turn) => atEnd || turn.number <= position);
    const rest = count - parent.shared - turns.length;
    return html`<section>
      <h3>${title} <${Badge} kind=${run.status} /> <${Badge} kind=${run.verdict} /></h3>
      <p class="faint">${joined(plural(count, "turn"), plural(run.calls, "call"), plural(run.tokens, "token"), spaced(run.stop_reason))}</p>
      ${shown.map((turn) => html`<${Turn} key=${turn.number} turn=${turn} texts=${texts} />`)}
      ${!shown.length && html`<${Empty}>No turn of its own at this point.<//>`}
      ${atEnd && rest > 0 && html`<${Empty}>And ${plural(rest, "more turn")}.<//>`}
    </section>`;
  }
  const name = `Parent ${shortId(parent.run.run)}`;
  return html`<p class="lead">Both have the same first ${plural(parent.shared, "turn")}.</p>
    <div class="pair even">
      ${side(EMBEDDED ? name : html`<a href=${runAddress(parent.run.run)}>${name}</a>`, parent.run, parent.count, parent.theirs, parent.texts)}
      ${side("This fork", { ...report.run, stop_reason: report.stop_reason }, report.count, parent.ours)}
    </div>`;
}
