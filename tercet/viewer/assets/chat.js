// Why each speaker of a chat spoke, its shared values, and the files that its executor made.

const CHOSEN_BY = {
  auto: "chosen by the selector model",
  fallback: "next in order, as the selector gave no valid name",
  round_robin: "next in order",
  random: "drawn at random",
  parallel: "side by side with the others",
  manual: "chosen by a person",
  callable: "chosen by the team's function",
  only_eligible: "the only one allowed to speak",
  first_speaker: "the first speaker",
  person: "asked before the chat stopped",
  handoff: "by a hand-off",
  in_charge: "still in charge of the conversation",
  code: "runs the code in the last message",
};

function SpeakersTab() {
  const { report, turns, first, atEnd } = useContext(Run);
  const rows = turns.filter((turn) => turn.chosen_by && turn.number >= first).map((turn) => [
    html`<${Link} to=${toTurn(turn)} data-turn=${turn.number}>#${turn.number}<//>`,
    turn.agent,
    joined(CHOSEN_BY[turn.chosen_by] ?? spaced(turn.chosen_by), turn.handoff && `hands off to ${turn.handoff}`),
  ]);
  return html`${atEnd && report.stop_reason && html`<p class="lead">Stopped by: ${spaced(report.stop_reason)}.</p>`}
    <${Earlier} />
    ${rows.length ? html`<${Table} headings=${["Turn", "Speaker", "Why"]} rows=${rows} />` : html`<${Empty}>Nobody has replied at this point.<//>`}`;
}

function ValuesTab() {
  const { report, position } = useContext(Run), changes = report.variables.filter((change) => change.turn <= position);
  const rows = changes.slice(-MOST_DRAWN).map(({ turn, by, values }) => [
    html`<${Link} to=${{ tab: null, at: turn }}>#${turn}<//>`, by || (turn === 1 ? "The start" : "–"), html`<${Value} of=${values} />`]);
  const values = Object.fromEntries(changes.flatMap((change) => Object.entries(change.values)));
  return html`<div class="card shared"><${Value} of=${values} /></div>
    <${Heading}>${changes.length > rows.length ? `The last ${rows.length} changes` : "Changes"}<//>
    <${Table} kind="stacked" headings=${["Turn", "By", "Set"]} rows=${rows} />`;
}

function WorkspaceTab() {
  const { report, position } = useContext(Run), files = report.workspace.filter((file) => file.turns[0] <= position);
  if (!files.length) return html`<${Empty}>No files at this point.<//>`;
  function preview(name) {
    const file = files.find((each) => each.name === name), last = file.turns.at(-1);
    if (last > position) return html`<${Empty}>Only its last version is kept, which turn ${last} wrote.<//>`;
    return html`<p class="faint">${plural(file.size, "byte")} · written in <${Link} to=${{ tab: null, file: null, at: last }}>#${last}<//></p>
      ${file.picture && html`<img src=${file.picture} alt=${name} />`}
      ${file.lines && html`<${Source} lines=${file.lines} />`}
      ${!file.picture && !file.lines && html`<${Empty}>This file has no preview. To get it:<//><${Command} words=${["export", report.run.run, "DIR"]} />`}`;
  }
  return html`<${FileBrowser} names=${files.map((file) => file.name)}>${preview}<//>`;
}
