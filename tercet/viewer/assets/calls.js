// Model calls with their exact prompts, and the tools that they asked for.

// A stored prompt names runs of messages in the agent's prompt before it, paragraphs of that one's last message, and
// the replies of other calls. This undoes `journal.pack`.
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
  const messages = [...kept.current, ["reply", call.reply, call.tool_calls && JSON.stringify(call.tool_calls)]];
  return html`<p class="faint">${joined(call.model, call.phase, `finish: ${call.finish}`)}</p>
    ${messages.map(([role, content, tool]) => html`<h4>${role}</h4><${Plain}>${content}${tool}<//>`)}`;
}

function Call({ call }) {
  const about = call.estimated ? "about " : "";
  const title = joined(`Call by ${call.agent}`, `${about}${number(call.input_tokens)} in`, `${number(call.output_tokens)} out`,
    duration(call.seconds));
  return html`<${Fold} id=${call.id} kind="call" title=${title}>${() => html`<${Prompt} id=${call.id} />`}<//>`;
}

function ToolUse({ use }) {
  const result = use.result == null ? null : String(use.result);
  const hasArguments = use.args != null && Object.keys(use.args).length > 0;
  return html`${use.said && html`<p class="said">${use.said}</p>`}
    <div class="tool">
      <p><code class="name">${use.name}</code> <${Badge} kind=${use.failed && "failed"} /> <${Badge} kind=${use.proposed && "edited"} /></p>
      ${hasArguments && html`<${Value} of=${use.args} />`}
      ${use.proposed && html`<h4>As the agent proposed it</h4><${Value} of=${use.proposed} />`}
      ${result !== null && html`<h4>Result</h4><pre class="plain bounded" tabindex="0">${result}</pre>`}
    </div>`;
}
