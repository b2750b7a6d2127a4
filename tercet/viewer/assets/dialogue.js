// The conversation: one card for each turn, then the finished calls that are no turn yet, then what is under way.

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

// A `minor` card goes on from the one before it, by the same agent.
function Card({ agent, facts, marks, link, minor, children }) {
  const { report } = useContext(Run);
  return html`<article class=${minor ? "turn minor" : "turn"} style=${colourOf(report, agent)}>
    <span class="avatar" aria-hidden="true">${initials(agent)}</span>
    <div class="card">
      <header><strong>${agent}</strong>${facts && html`<span class="faint">${facts}</span>`}${marks}${link}</header>
      ${children}
    </div>
  </article>`;
}

const Compaction = ({ id, note }) => html`<${Fold} id=${id} kind="compaction"
  title="The window was full, so the history was compacted into a note">${() => html`<${Plain}>${note}<//>`}<//>`;

const OPEN_LINES = 80; // an edit of up to so many lines is shown unfolded

// `texts` are given for a turn of another run, which has no calls or numbers here. `flight` is its call in progress.
function Turn({ turn, texts, flight, minor, path }) {
  const { report } = useContext(Run), id = path ?? `${texts ? "parent" : report.run.run} ${turn.number ?? turn.id}`;
  const calls = texts ? [] : (turn.calls ?? []).map((call) => report.calls[call]);
  const isUnderWay = !turn.number && !turn.text && Boolean(turn.tool_uses);
  const requested = turn.number || turn.id || turn.args ? [] : calls.flatMap((call) => call.tool_calls ?? []);
  const isAsked = (use) => use.result == null && report.pause?.kind === "approval"; // the form below has it
  const uses = (turn.tool_uses ?? []).filter((use) => !use.handoff || use.said);
  const made = Array.isArray(turn.files) ? turn.files : [];
  const changes = Array.isArray(turn.files) || turn.number === 1 ? [] : Object.entries(turn.files ?? {});
  const marks = html`<${Badge} kind=${turn.status ?? turn.report?.verdict} />
    <${Badge} kind=${turn.fresh && "fresh attempt"} /><${Badge} kind=${turn.undone && "undone"} />
    <${Badge} kind=${turn.data != null && "typed"} /><${Badge} kind=${turn.by_person && "a person"} />
    <${Badge} kind=${turn.stopped && "stopped"}>stopped: ${spaced(turn.stopped ?? "")}<//>
    ${flight && html`<${Elapsed} flight=${flight} />`}`;
  const link = turn.number && !texts && html`
    <${Link} class="number" to=${{ tab: null, at: turn.number }} aria-label="Turn ${turn.number}">#${turn.number}<//>`;
  let body = html`<${Body} turn=${turn} />`;
  if (turn.args) body = html`<${Step} turn=${turn} id=${id} />`;
  if (turn.is_note) body = html`<${Compaction} id="${id} note" note=${turn.text} />`;
  const facts = turn.to ? !turn.is_note && `to ${turn.to}` : !turn.reply_to && CHOSEN_BY[turn.chosen_by];
  return html`<${Card} agent=${turn.agent} facts=${facts} marks=${marks} link=${link} minor=${minor}>
    ${turn.compactions?.map((note, place) => html`<${Compaction} id="${id} note ${place}" note=${note} />`)}
    ${turn.input && html`<pre class="plain bounded input" tabindex="0">${turn.input}</pre>`}
    ${[...uses, ...requested].map((use) => (isAsked(use) ? use.said && html`<p class="said">${use.said}</p>`
      : html`<${ToolUse} use=${use} isUnderWay=${isUnderWay} />`))}
    ${turn.inner?.length > 0 && html`<${Fold} id="${id} inner ${isUnderWay}" kind="inner" startsOpen=${isUnderWay}
      title="The team's deliberation · ${plural(turn.inner.length, "message")}">
      ${() => turn.inner.map((each, place) => html`<${Turn} turn=${each} path="${id} ${place}" />`)}<//>`}
    ${body}
    ${flight && html`<p class="streamed">${flight.text}</p>`}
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
    <${ChangeFolds} id=${id} files=${changes} texts=${texts} opensUpTo=${turn.args ? OPEN_LINES / changes.length : -1} />
    ${calls.map((call) => html`<${Call} key=${call.id} call=${call} />`)}
  <//>`;
}

function Elapsed({ flight }) {
  const { live } = useContext(Run);
  return html`<${Badge} kind="running">${flight.text ? "writing" : "thinking"} · ${duration(live.now - flight.started)}<//>`;
}

const Flight = ({ flight }) => html`
  <${Card} agent=${flight.agent} facts=${joined(flight.phase, flight.about)} marks=${html`<${Elapsed} flight=${flight} />`}>
    <p class="streamed">${flight.text}</p>
  <//>`;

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
  const flightOf = (turn) => !turn.number && turn.id && flights.find((each) => each.about === turn.id && each.agent === turn.agent);
  function item(turn) {
    const place = drawn.indexOf(turn), before = drawn[place - 1], flight = flightOf(turn);
    const opensPhase = hasPhases && (!before || phaseOf(before) !== phaseOf(turn));
    return html`<li key=${turn.number ?? `pending ${place}`} data-turn=${turn.number}
      class=${flight ? "flight" : turn.number === position && !atEnd ? "current" : ""}>
      ${opensPhase && html`<${Heading}>${phaseOf(turn)}<//>`}
      <${Turn} turn=${turn} flight=${flight} minor=${turn.args && !opensPhase && before.agent === turn.agent} />
    </li>`;
  }
  return html`<${Earlier} />
    <ol class="dialogue">
      ${neighbours(drawn, (turn) => turn.reply_to).map((group) => (group[0].reply_to
        ? html`<li key=${group[0].reply_to}><${Heading}>Side by side<//><ol class="abreast">${group.map(item)}</ol></li>`
        : item(group[0])))}
      ${flights.filter((flight) => !drawn.some((turn) => flightOf(turn) === flight)).map((flight) => html`
        <li key=${flight.id} class="flight"><${Flight} flight=${flight} /></li>`)}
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
      <p class="faint">${joined(run.model, plural(count, "turn"), plural(run.calls, "call"), plural(run.tokens, "token"), spaced(run.stop_reason))}</p>
      ${shown.map((turn) => html`<${Turn} key=${turn.number} turn=${turn} texts=${texts} />`)}
      ${!shown.length && html`<${Empty}>No turn of its own at this point.<//>`}
      ${atEnd && rest > 0 && html`<${Empty}>And ${plural(rest, "more turn")}.<//>`}
    </section>`;
  }
  const name = `Parent ${shortId(parent.run.run)}`;
  return html`<p class="lead">Both have the same first ${plural(parent.shared, "turn")}.</p>
    <div class="pair even">
      ${side(EMBEDDED ? name : html`<a href=${runAddress(parent.run.run)}>${name}</a>`, parent.run, parent.count, parent.theirs, parent.texts)}
      ${side("This fork", { ...report.run, stop_reason: report.stop_reason, model: report.model }, report.count, parent.ours)}
    </div>`;
}
