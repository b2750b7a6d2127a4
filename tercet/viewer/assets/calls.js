// Model calls with their exact prompts, and the tools that they asked for.

// A stored prompt names runs of messages in the agent's prompt before it, paragraphs of that one's last message, and
// the replies of other calls. This undoes `pack` in checkpoints/packing.py.
function promptOf(calls, id) {
  const lineage = [], quoting = (piece) => (typeof piece === "string" ? piece : calls[piece[0]].reply);
  for (let call = calls[id]; call && lineage.length < 1e6; call = calls[call.base]) lineage.push(call.prompt);
  return lineage.reduceRight((earlier, prompt) => prompt.flatMap(([role, content, tool]) => {
    if (typeof role === "number") return earlier.slice(role, content);
    if (typeof content === "string") return [[role, content, tool]];
    if (content.pieces) return [[role, content.pieces.map(quoting).join(""), tool]];
    const known = earlier.at(-1)[1].split("\n\n");
    return [[role, content.map((each) => (typeof each === "number" ? known[each] : each)).join("\n\n"), tool]];
  }), []);
}

function Prompt({ id }) {
  const known = useCalls(({ calls }) => id in calls), call = known?.calls[id], kept = useRef();
  if (!call) return html`<${Empty}>Loading…<//>`;
  kept.current ??= promptOf(known.calls, id);
  return html`<p class="faint">${joined(call.model, call.phase, `finish: ${call.finish}`)}</p>
    ${[...kept.current, ["reply", call.reply]].map(([role, content, tool]) => html`<h4>${role}</h4><${Plain}>${content}${tool}<//>`)}
    ${call.tool_calls?.map((use) => html`<${ToolUse} use=${use} />`)}`;
}

function Call({ call }) {
  const about = call.estimated ? "about " : "";
  const title = joined(`Call by ${call.agent}`, `${about}${number(call.input_tokens)} in${call.cached_tokens ? ` (${number(call.cached_tokens)} cached)` : ""}`,
    `${number(call.output_tokens)} out`, duration(call.seconds));
  return html`<${Fold} id=${call.id} kind="call" title=${title}>${() => html`<${Prompt} id=${call.id} />`}<//>`;
}

// Of a call that has no result yet.
function Unfinished() {
  const { status } = useContext(Run).report.run;
  return html`<${Badge} kind=${status === "running" ? "running" : "not run yet"} />`;
}

function ToolUse({ use, isUnderWay }) {
  const result = use.result == null ? null : String(use.result);
  const hasArguments = use.args != null && Object.keys(use.args).length > 0;
  return html`${use.said && html`<p class="said">${use.said}</p>`}
    <div class="tool">
      <p><code class="name">${use.name}</code> <${Badge} kind=${use.failed && "failed"} /> <${Badge} kind=${use.proposed && "edited"} />
        ${isUnderWay && result === null && html`<${Unfinished} />`}</p>
      ${hasArguments && html`<${Value} of=${use.args} />`}
      ${use.proposed && html`<h4>As the agent proposed it</h4><${Value} of=${use.proposed} />`}
      ${result !== null && html`<h4>Result</h4><${Output}>${result}<//>`}
      ${use.variables && html`<h4>Shared values that it set</h4><${Value} of=${use.variables} />`}
    </div>`;
}

// A programmer's call on one line, as a person would type it.
function titleOf({ tool, args }) {
  const { command, pattern, path, start, end } = args;
  if (tool === "run") return `$ ${command}`;
  const place = tool === "read" && (start || end) ? `${path}:${start ?? 1}–${end ?? ""}` : path;
  return [tool, pattern, pattern && place && "in", place].filter(Boolean).join(" ");
}

// What a command printed is shown, and so is an edit's diff. What was only read is folded.
function Step({ turn, id }) {
  const whole = titleOf(turn), line = shorten(whole.replace(/\n[^]*/, " …"), 300);
  const title = html`<code class="name">${line}</code> <${Badge} kind=${turn.failed && "failed"} />`;
  const script = line !== whole && html`<${Output}>${whole}<//>`;
  if (turn.tool === "ask_user" && !turn.failed) {
    return html`<h4>Question</h4><p class="question">${String(turn.args.question)}</p>
      ${turn.number && html`<h4>Answer</h4><p class="question">${turn.text}</p>`}`;
  }
  if (!turn.number) return html`<p class="action">${title}<${Unfinished} /></p>${script}`;
  const isShown = turn.tool === "run" || turn.failed;
  if (!isShown && Object.keys(turn.files).length) return null;
  return html`<${Fold} id="${id} result" kind="action" title=${title} startsOpen=${Boolean(isShown)}>
    ${() => html`${script}${script && html`<h4>Output</h4>`}<${Output}>${turn.text}<//>`}<//>`;
}
