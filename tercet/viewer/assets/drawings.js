// The graph, the plan, the timeline and the bar charts.

const arrowhead = (id) =>
  svg("marker", { id, viewBox: "0 0 8 8", refX: 7, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" },
    svg("path", { d: "M0 0 8 4 0 8z", class: "head" }));

// One column in the graph's own order. Edges that skip ahead bow to the right, and those that loop back to the left.
function graphDrawing({ nodes, edges }) {
  const left = 44, width = 172, right = left + width, row = 42, height = 27;
  const top = (name) => nodes.indexOf(name) * row + 2;
  const lines = edges.map(([from, to, conditional]) => {
    const span = nodes.indexOf(to) - nodes.indexOf(from), a = top(from) + height / 2, b = top(to) + height / 2;
    const bow = Math.min(14 + Math.abs(span) * 10, 54), side = span > 0 ? right : left, out = side + (span > 0 ? bow : -bow);
    const d = span === 1 ? `M${left + width / 2} ${top(from) + height}V${top(to)}`
      : `M${side} ${a + (span ? 4 : 7)}C${out} ${a + 4} ${out} ${b - 4} ${side} ${b - (span ? 4 : 7)}`;
    return svg("path", { d, class: conditional ? "edge conditional" : "edge", "marker-end": "url(#arrow)" });
  });
  const boxes = nodes.map((name) =>
    svg("g", { class: "node", "data-node": name },
      svg("rect", { x: left, y: top(name), width, height, rx: 7 }),
      svg("text", { x: left + width / 2, y: top(name) + 18, "text-anchor": "middle" }, shorten(name, 24))));
  const size = `0 0 260 ${nodes.length * row - 10}`;
  return svg("svg", { class: "graph", viewBox: size, role: "img", "aria-label": "The workflow's graph" },
    arrowhead("arrow"), lines, boxes);
}

// Steps that can run together share a column.
function planDrawing(steps) {
  const width = 240, height = 62, byId = new Map(steps.map((step) => [step.id, step])), depths = new Map(), used = [];
  const depth = (step) => {
    if (!depths.has(step.id)) depths.set(step.id, Math.max(-1, ...step.needs.map((id) => depth(byId.get(id)))) + 1);
    return depths.get(step.id);
  };
  const places = new Map(steps.map((step) => {
    const column = depth(step);
    used[column] = (used[column] || 0) + 1;
    return [step.id, { x: column * (width + 44) + 1, y: (used[column] - 1) * (height + 12) + 1 }];
  }));
  const lines = steps.flatMap((step) => step.needs.map((id) => {
    const a = places.get(id), b = places.get(step.id), x = a.x + width, y = a.y + height / 2, to = b.y + height / 2;
    return svg("path", { d: `M${x} ${y}C${x + 24} ${y} ${b.x - 24} ${to} ${b.x} ${to}`, class: "edge", "marker-end": "url(#needs)" });
  }));
  const boxes = steps.map((step) => {
    const { x, y } = places.get(step.id), input = step.tool === "Read" ? step.input.split("/").pop() : step.input;
    return svg("g", { class: "node step", "data-kind": step.status },
      svg("title", null, `${step.input}\n${step.output}`),
      svg("rect", { x, y, width, height, rx: 8 }),
      svg("text", { x: x + 10, y: y + 18, class: "strong" }, `#${step.id} ${shorten(step.tool, 16)} · ${step.status}`),
      svg("text", { x: x + 10, y: y + 36 }, shorten(input, 35)),
      svg("text", { x: x + 10, y: y + 53, class: "faint" }, shorten(step.output, 35)));
  });
  const size = { width: used.length * (width + 44) - 42, height: Math.max(...used) * (height + 12) };
  return h(".scroll", null, svg("svg", { ...size, role: "img", "aria-label": "The plan" }, arrowhead("needs"), lines, boxes));
}

// Rows of {label, start, parts, text}, where `start` and the `parts` are on one scale.
function bars(selector, rows) {
  const total = Math.max(...rows.map((row) => row.parts.reduce((sum, part) => sum + part, row.start || 0))) || 1;
  const share = (value) => `${(100 * value) / total}%`;
  return h(`.bars${selector}`, null, rows.map((row) => [
    h("span.label", null, row.label),
    h("span.track", null,
      h("span", { style: { width: share(row.start || 0) } }),
      row.parts.map((part) => h("span.bar", { style: { width: share(part) } }))),
    h("span.value", null, row.text),
  ]));
}

function timeline(steps, timings) {
  const timed = steps.filter((step) => timings[step.id]), origin = Math.min(...timed.map((step) => timings[step.id][0]));
  return bars(".timeline", timed.map((step) => {
    const [start, end] = timings[step.id];
    return { label: `#${step.id} ${step.tool}`, start: start - origin, parts: [end - start], text: `${(end - start).toFixed(1)} s` };
  }));
}
