// The workflow's graph and an answer's plan. No edge passes behind a box, where it would look like two others.

const Arrowhead = ({ id }) => html`
  <marker id=${id} viewBox="0 0 8 8" refX="7" refY="4" markerWidth="7" markerHeight="7" orient="auto">
    <path d="M0 0 8 4 0 8z" class="head" />
  </marker>`;

// At the end of an unfinished run, the nodes that are at work or come next. Elsewhere, the one that made the turn.
function activeNodes({ report, turns, atEnd }) {
  const next = (report.next ?? []).filter((node) => report.graph.nodes.includes(node));
  return atEnd && next.length ? next : [turns.at(-1)?.node];
}

// One column in the graph's own order. Edges that skip ahead bow to the right, and those that loop back to the left.
function Graph() {
  const run = useContext(Run), { nodes } = run.report.graph, active = activeNodes(run);
  // Every phase of the programmer's leads to Tools and back. Only the present one's edges are drawn.
  const phase = ((run.atEnd && run.report.pending.at(-1)) || run.turns.at(-1))?.phase;
  const edges = run.report.graph.edges.filter((edge) => !edge.includes("Tools") || edge.includes(phase));
  const left = 40, width = 170, right = left + width, row = 40, height = 26;
  const top = (name) => nodes.indexOf(name) * row + 2;
  function path(from, to) {
    const span = nodes.indexOf(to) - nodes.indexOf(from);
    if (span === 1) return `M${left + width / 2} ${top(from) + height}V${top(to)}`;
    const bow = Math.min(14 + Math.abs(span) * 9, 50), side = span > 0 ? right : left;
    const out = span > 0 ? side + bow : side - bow;
    const start = top(from) + height / 2 + (span ? 4 : 7), end = top(to) + height / 2 - (span ? 4 : 7);
    return `M${side} ${start}C${out} ${start} ${out} ${end} ${side} ${end}`;
  }
  const status = run.atEnd ? run.report.run.status : "done";
  const frame = useRef();
  useEffect(() => {
    frame.current.scrollTop = top(active[0]) - frame.current.clientHeight * 0.7;
  }, [active[0]]);
  return html`<aside ref=${frame}><svg class="graph" data-kind=${status} viewBox="0 0 250 ${nodes.length * row - 10}" role="img"
    aria-label="The workflow's graph, at ${active.join(", ")}">
    <${Arrowhead} id="arrow" />
    ${edges.map(([from, to, conditional]) => html`
      <path d=${path(from, to)} class="edge ${conditional ? "conditional" : ""} ${active.includes(from) ? "near" : ""}" marker-end="url(#arrow)" />`)}
    ${nodes.map((name) => html`<g class=${active.includes(name) ? "node active" : "node"}>
      <rect x=${left} y=${top(name)} width=${width} height=${height} rx="7" />
      <text x=${left + width / 2} y=${top(name) + 17.5} text-anchor="middle">${shorten(name, 24)}</text>
    </g>`)}
  </svg></aside>`;
}

// Steps that can run together share a column. An edge that skips a column gets a lane of its own there.
function layOut(steps, width, height, gap) {
  const byId = new Map(steps.map((step) => [step.id, step])), depths = new Map(), filled = [], lanes = {};
  const needsOf = (step) => step.needs.filter((id) => byId.has(id));
  function depth(step) {
    if (!depths.has(step.id)) depths.set(step.id, Math.max(-1, ...needsOf(step).map((id) => depth(byId.get(id)))) + 1);
    return depths.get(step.id);
  }
  function take(column, size) {
    const y = filled[column] ?? 1;
    filled[column] = y + size + 12;
    return { x: column * (width + gap) + 1, y, middle: y + size / 2 };
  }
  const boxes = new Map(steps.map((step) => [step.id, take(depth(step), height)]));
  const edges = steps.flatMap((step) => needsOf(step).map((id) => {
    const stops = [];
    for (let column = depths.get(id) + 1; column < depths.get(step.id); column++) {
      stops.push((lanes[`${id} ${column}`] ??= take(column, 0)));
    }
    let from = boxes.get(id), path = `M${from.x + width} ${from.middle}`;
    for (const to of [...stops, boxes.get(step.id)]) {
      path += `C${to.x - gap / 2} ${from.middle} ${to.x - gap / 2} ${to.middle} ${to.x} ${to.middle}`;
      if (stops.includes(to)) path += `h${width}`;
      from = to;
    }
    return { path, label: `#${id} to #${step.id}` };
  }));
  return { boxes, edges, width: filled.length * (width + gap) - gap + 2, height: Math.max(...filled) };
}

function PlanGraph({ steps }) {
  const width = 226, height = 62, plan = layOut(steps, width, height, 48);
  const oneLine = (text) => shorten(text.replace(/\s+/g, " "), 31);
  return html`<div class="scroll" tabindex="0"><svg width=${plan.width} height=${plan.height} role="img" aria-label="The plan">
    <${Arrowhead} id="needs" />
    ${plan.edges.map(({ path, label }) => html`<path d=${path} class="edge" marker-end="url(#needs)"><title>${label}</title></path>`)}
    ${steps.map((step) => {
      const { x, y } = plan.boxes.get(step.id);
      return html`<g class="node step" data-kind=${step.status} transform="translate(${x} ${y})">
        <rect width=${width} height=${height} rx="8" />
        <text x="10" y="18" class="strong">#${step.id} ${shorten(step.tool, 12)} · ${step.status}</text>
        <text x="10" y="36">${oneLine(step.tool === "Read" ? step.input.split("/").pop() : step.input)}</text>
        <text x="10" y="53" class="faint">${oneLine(step.done?.text ?? "")}</text>
      </g>`;
    })}
  </svg></div>`;
}
