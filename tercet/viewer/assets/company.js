// All that a company would do: its chain, the phases that run beside it, its roles and its switches.

function Phase({ stage }) {
  const facts = joined(
    stage.when,
    stage.turn_limit != null && (stage.turn_limit > 0 ? `up to ${plural(stage.turn_limit, "turn")}` : "the default number of turns"),
    stage.reflects && "reflects",
    stage.if_needed && "only if needed",
    stage.choices.length > 0 && `chooses from: ${stage.choices.join(", ")}`);
  const title = html`<strong>${stage.phase}</strong> <span class="faint">${stage.instructor} → ${stage.assistant}</span>
    ${" "}<${Badge} kind=${stage.kind} /><span class="facts">${facts}</span>`;
  return html`<li><${Fold} id="phase ${stage.node}" kind="card" title=${title}>${() => html`<${Plain}>${stage.prompt}<//>`}<//></li>`;
}

function Loop({ stage }) {
  const { position } = useContext(Run);
  return html`<li class="loop">
    <p><strong>↻ ${stage.phase}</strong> <span class="faint">up to ${plural(stage.cycles, "round")}</span></p>
    ${stage.endings.filter((ending) => ending.turn <= position).map((ending) => html`
      <p class="ending">Ran ${plural(ending.rounds, "round")}, ended by: ${spaced(ending.ended_by)}${" "}
        ${ending.turn > 0 && html`<${Link} to=${{ tab: null, at: ending.turn }}>#${ending.turn}<//>`}</p>`)}
    <${Stages} stages=${stage.steps} />
  </li>`;
}

const Stages = ({ stages }) => html`<ol class="chain">${stages.map((stage) => html`
  <${stage.steps ? Loop : Phase} key=${stage.node} stage=${stage} />`)}</ol>`;

function ChainTab() {
  const { chain, unlisted, roles, switches } = useContext(Run).report.company;
  const shown = (value) => (typeof value === "boolean" ? html`<${Badge} kind=${value ? "on" : "off"} />` : [value].flat().join(", "));
  return html`<${Stages} stages=${chain} />
    ${unlisted.length > 0 && html`<${Heading}>Phases outside the chain<//><${Stages} stages=${unlisted} />`}
    <${Heading}>Roles<//>
    ${Object.entries(roles).map(([name, prompt]) => html`
      <div class="card role"><strong>${name}</strong><${Plain}>${prompt}<//></div>`)}
    <${Heading}>Switches<//>
    <${Table} headings=${["Switch", "Value"]}
      rows=${Object.entries(switches).map(([name, value]) => [html`<code>${name}</code>`, shown(value)])} />`;
}
