// The views beside the dialogue. Each takes the report and the turns up to the replay's position.

function chainTab(report) {
  const step = (each) => {
    const ran = report.loops?.[each.phase];
    if (!each.steps) {
      const roles = h("span.faint", null, ` ${each.instructor} → ${each.assistant}`);
      return h("li", null, lazy(".card", [h("strong", null, each.phase), roles], () => h("pre.plain", null, each.prompt)));
    }
    const outcome = ran ? `; ran ${ran.rounds}, ended by: ${spaced(ran.ended_by)}` : "";
    return h("li.loop", null,
      h("p", null, h("strong", null, `↻ ${each.phase}`), h("span.faint", null, ` up to ${plural(each.cycles, "round")}${outcome}`)),
      h("ol.chain", null, each.steps.map(step)));
  };
  return h("ol.chain", null, report.chain.map(step));
}

let openFile;
function filesTab(report, turns) {
  const files = new Map(turns.flatMap((turn) => Object.entries(turn.files)));
  const names = [...files.keys()].filter((name) => files.get(name).html !== null).sort();
  if (!names.length) return empty("No files at this point.");
  const shown = h(".shown"), buttons = names.map((name) => h("button", { onclick: () => show((openFile = name)) }, name));
  function show(name) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", names[index] === name));
    shown.replaceChildren(rendered("pre", files.get(name).html));
  }
  show(names.find((name) => name === openFile) || names.find((name) => name.startsWith("main")) || names[0]);
  return h(".files", null, h("nav", { "aria-label": "Files" }, buttons), shown);
}

function roundsTab(report, turns) {
  const rounds = turns.flatMap((turn, index) => {
    if (!turn.round || !turn.to || !Object.values(turn.files).some((file) => file.diff)) return [];
    const cause = turns.slice(0, index).findLast((earlier) => earlier.agent !== turn.agent);
    const failed = (cause.report?.checks || []).filter((check) => check.status !== "passed");
    return h("section", null, h("h2.phase", null, phaseOf(turn)),
      h(".pair", null,
        h(".card", null, h("strong", null, cause.agent), rendered(".body", cause.html), failed.length ? checksView(failed) : null),
        h(".card", null, Object.entries(turn.files).map(([name, file]) => [h("strong", null, name), changeView(file)]))));
  });
  return rounds.length ? rounds : empty("No round has changed the code.");
}

function verdictTab(report, turns) {
  const verdict = (turns.length === report.turns.length && report.report?.checks && report.report) || turns.findLast((turn) => turn.report)?.report;
  if (!verdict) return empty("Nothing has been checked at this point.");
  return [
    h("p.lead", null, badge(verdict.verdict), " ", verdict.reason),
    verdict.command ? h("p", null, "Started with ", h("code", null, verdict.command)) : null,
    checksView(verdict.checks),
  ];
}

function planTab({ steps, timings }) {
  if (!steps?.length) return empty("There is no plan yet.");
  return [h("h2.phase", null, "Plan"), planDrawing(steps), h("h2.phase", null, "Timeline"), timeline(steps, timings || {})];
}

function sourcesTab({ sources }) {
  if (!sources?.length) return empty("No sources.");
  return sources.map((source) =>
    lazy(".card", [`[${source.id}] ${source.title} `, badge(source.cited && "cited")], () => sourceView(source).slice(1)));
}

function speakersTab(report, turns) {
  const rows = turns.filter((turn) => turn.chosen_by).map((turn, index) => [index + 1, turn.agent, CHOSEN_BY[turn.chosen_by]]);
  return [
    report.stop_reason ? h("p.lead", null, `Stopped by: ${spaced(report.stop_reason)}.`) : null,
    table(["Reply", "Speaker", "Why"], rows),
  ];
}

function tokensTab({ usage }) {
  if (!usage.by_phase) return empty("No model calls.");
  const chart = (group) => [
    h("h2.phase", null, `By ${group}`),
    bars(".tokens", Object.entries(usage[`by_${group}`]).map(([label, spent]) => ({
      label,
      parts: [spent.input_tokens, spent.output_tokens],
      text: `${number(spent.input_tokens)} + ${number(spent.output_tokens)} · ${plural(spent.calls, "call")}`,
    }))),
  ];
  return [h("p.legend", null, h("span.bar"), " input ", h("span.bar.second"), " output"), chart("phase"), chart("agent")];
}

const TABS = {
  build: { Chain: chainTab, Files: filesTab, Rounds: roundsTab, Verdict: verdictTab, Tokens: tokensTab },
  ask: { Plan: planTab, Sources: sourcesTab, Tokens: tokensTab },
  chat: { Speakers: speakersTab, Tokens: tokensTab },
};
