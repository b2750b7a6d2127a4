// Where the time and the tokens went, up to the position.

// { lane, start, end, turn, label }: the model calls, those in flight, and the work that needed no model.
function spansAt({ turns, live, atEnd }, calls, owners) {
  const spans = calls.map((call) => ({
    lane: call.agent, start: call.at - call.seconds, end: call.at, turn: owners[call.id], call: call.id,
    label: joined(call.agent, call.phase, plural(tokensOf(call), "token")),
  }));
  for (const turn of turns) {
    const work = { lane: turn.agent, turn: turn.number, label: turn.agent };
    if (turn.span && !turn.calls.length) spans.push({ ...work, start: turn.span[0], end: turn.span[1] });
  }
  for (const flight of atEnd ? live.flights : []) {
    spans.push({ lane: flight.agent, start: flight.started, end: live.now, label: `${flight.agent}, in flight` });
  }
  return spans.sort((a, b) => a.start - b.start);
}

// A wait for a person or a resume would squeeze the work into a sliver, so a long pause is drawn short.
function withoutPauses(spans) {
  const longest = Math.max(30, sum(spans.map((span) => span.end - span.start)) / 4), pauses = [];
  let removed = spans[0].start, reached = spans[0].start;
  const placed = spans.map((span) => {
    if (span.start - reached > longest) {
      pauses.push({ at: reached - removed, seconds: span.start - reached });
      removed += span.start - reached;
    }
    reached = Math.max(reached, span.end);
    return { ...span, from: span.start - removed };
  });
  return { placed, pauses, total: reached - removed || 1 };
}

function Lanes({ spans }) {
  const { report } = useContext(Run), { placed, pauses, total } = withoutPauses(spans);
  const share = (seconds) => `${(100 * seconds) / total}%`;
  const open = (span) => go({ tab: null, at: span.turn, call: span.call });
  return html`<div class="bars timeline">
      ${[...groupBy(placed, (span) => span.lane)].map(([lane, own]) => html`
        <span class="label">${lane}</span>
        <span class="track" style=${colourOf(report, lane)}>
          ${pauses.map((pause) => html`<span class="pause" style=${{ left: share(pause.at) }} />`)}
          ${own.map((span) => html`<span class="bar" title=${joined(span.label, duration(span.end - span.start))}
            style=${{ left: share(span.from), width: share(span.end - span.start) }} onClick=${() => open(span)} />`)}
        </span>
        <span class="amount">${duration(sum(own.map((span) => span.end - span.start)))}</span>`)}
      <span /><span class="axis"><span>0</span><span>${duration(total)}</span></span><span />
    </div>
    ${pauses.length > 0 && html`<p class="faint">
      Left out at the dashes: ${plural(pauses.length, "pause")}, ${duration(sum(pauses.map((pause) => pause.seconds)))} in all.</p>`}`;
}

function Spending({ calls, by }) {
  const rows = [...groupBy(calls, (call) => call[by])].map(([label, own]) => {
    const total = (key) => sum(own.map((call) => call[key] ?? 0));
    return { label, calls: own.length, cached: total("cached_tokens"), input: total("input_tokens"), output: total("output_tokens"), seconds: total("seconds") };
  });
  const most = Math.max(...rows.map((row) => row.input + row.output)) || 1;
  const width = (tokens) => ({ width: `${(100 * tokens) / most}%` });
  return html`<${Heading}>Tokens by ${by}<//>
    <div class="bars tokens">${rows.map((row) => html`
      <span class="label">${row.label}</span>
      <span class="track">${row.cached > 0 && html`<span class="bar cached" title="${number(row.cached)} cached" style=${width(row.cached)} />`}
        <span class="bar" style=${width(row.input - row.cached)} /><span class="bar second" style=${width(row.output)} /></span>
      <span class="amount">${joined(`${number(row.input)} + ${number(row.output)}`, plural(row.calls, "call"), duration(row.seconds))}</span>`)}
    </div>`;
}

function TokensTab() {
  const run = useContext(Run), known = useCalls(({ version }) => version === run.report.version);
  if (!known) return html`<${Empty}>Loading…<//>`;
  const calls = Object.values(known.calls).filter((call) => run.atEnd || known.owners[call.id] <= run.position);
  const spans = spansAt(run, calls, known.owners);
  if (!spans.length) return html`<${Empty}>No model calls at this point.<//>`;
  const total = (key) => sum(calls.map((call) => call[key] ?? 0));
  const usage = { input_tokens: total("input_tokens"), cached_tokens: total("cached_tokens") };
  return html`<${Heading}>Timeline<//><${Lanes} spans=${spans} />
    ${calls.length > 0 && html`<${Spending} calls=${calls} by="phase" /><${Spending} calls=${calls} by="agent" />
      <p class="legend">${usage.cached_tokens > 0 && html`<span class="bar cached" /> ${cachedShare(usage)} `}<span class="bar" /> input <span class="bar second" /> output</p>`}`;
}
