// A build's files, rounds, verdict and candidates, each as it stood at the position.

const WRITTEN_BY = { user: "you", project: "the project", model: "the model", tercet: "Tercet" };

// A candidate's files are its own, until Tercet chooses it.
const filesAfter = (turns) => new Map(turns.filter((turn) => !turn.candidate).flatMap((turn) => Object.entries({ ...turn.files, ...turn.rebased })));
const changedIn = (files) => [...files].filter(([, version]) => version.text !== version.original).sort(([a], [b]) => a.localeCompare(b));

function FilesTab() {
  const { report, turns, atEnd } = useContext(Run), files = filesAfter(turns);
  const lastChanged = Object.keys(turns.findLast((turn) => turn.causes && !turn.candidate)?.files ?? {})[0];
  const names = [...files.keys()].filter((name) => files.get(name).text).sort();
  if (!names.length) return html`<${Empty}>No files at this point.<//>`;
  return html`<${FileBrowser} names=${names} usual=${!atEnd && lastChanged}>
    ${(name) => html`<${Source} lines=${report.texts[files.get(name).text]} authors=${files.get(name).authors} />`}
  <//>
  ${report.source && html`<p class="faint">A large project's files are listed only if the run changes them.</p>`}`;
}

function Cause({ turn }) {
  const failing = (turn.report?.checks ?? []).filter((check) => ["failed", "disputed"].includes(check.status));
  return html`<div class="card cause">
    <header><strong>${turn.agent}</strong><${Badge} kind=${turn.report?.verdict} /><${Link} class="number" to=${toTurn(turn)}>#${turn.number}<//></header>
    <${Body} turn=${turn} />
    ${failing.map((check) => html`<p><${Badge} kind=${check.status} /> <code>${check.name}</code></p>
      ${check.detail && html`<${Output}>${check.detail}<//>`}`)}
  </div>`;
}

// A programmer with tools makes many edits for one cause.
function RoundsTab() {
  const { report, turns } = useContext(Run), changes = turns.filter((turn) => turn.causes && !turn.candidate);
  if (!changes.length) return html`<${Empty}>Nothing has changed at this point.<//>`;
  return neighbours(changes, (turn) => turn.args && `${phaseOf(turn)} ${turn.causes[0]}`).map((own) => html`
    <section class="round" key=${own[0].number}>
      <${Heading}>${joined(phaseOf(own[0]), own[0].agent)} <${Link} to=${toTurn(own[0])}>#${own[0].number}<//><//>
      <div class="pair">
        <div>${own[0].causes.map((cause) => html`<${Cause} turn=${report.turns[cause - 1]} />`)}</div>
        <div>${own.map((turn) => html`<div data-turn=${turn.number}><${Changes} files=${Object.entries(turn.files)} /></div>`)}</div>
      </div>
    </section>`);
}

// `earlier` is the turn that checked another version of the change.
function Checks({ checks, earlier }) {
  const original = (check) => check.before ?? (check.status === "preexisting" ? "failed" : null);
  const then = (check) => earlier.report.checks.find((each) => each.name === check.name)?.status;
  const status = (kind) => (kind ? html`<${Badge} kind=${kind} />` : html`<span class="faint" title="No result">–</span>`);
  const columns = [
    ["Check", (check) => html`<code>${check.name}</code>${check.detail && html`<${Output}>${check.detail}<//>`}`],
    checks.some((check) => check.origin) && ["Written by", (check) => html`<span class="origin">${WRITTEN_BY[check.origin]}</span>`],
    checks.some(original) && ["Before the change", (check) => status(original(check))],
    earlier && [`Earlier version (#${earlier.number})`, (check) => status(then(check))],
    [checks.some(original) ? "After the change" : "Result", (check) => status(check.status)],
  ].filter(Boolean);
  return html`<${Table} kind="stacked" headings=${columns.map(([name]) => name)}
    rows=${checks.map((check) => columns.map(([, cell]) => cell(check)))} />`;
}

const Screenshots = ({ of }) => html`<div class="screenshots">${Object.entries(of ?? {}).map(([name, data]) => html`
  <figure><img src="data:image/png;base64,${data}" alt="A screenshot of the product: ${name}" /><figcaption>${name}</figcaption></figure>`)}
</div>`;

// The turn whose report holds at the position. It may be an older one, if Tercet has returned to that version.
const checkedAt = ({ report, turns }) => report.turns[turns.at(-1)?.checked - 1];

function VerdictTab() {
  const run = useContext(Run), checked = checkedAt(run);
  if (!checked) return html`<${Empty}>Nothing has been checked at this point.<//>`;
  const { report } = checked, { unchecked } = run.turns.at(-1);
  const listed = (title, items) => items?.length > 0 && html`<${Heading}>${title}<//><ul>${items.map((item) => html`<li>${item}</li>`)}</ul>`;
  return html`<p class="lead"><${Badge} kind=${report.verdict} /> ${report.reason} <${Link} to=${toTurn(checked)}>#${checked.number}<//></p>
    <${Notice}>${unchecked.length > 0 && `Changed since this check: ${unchecked.join(", ")}.`}<//>
    ${report.strength && html`<p>${report.strength}</p>`}
    ${report.command && html`<p>Started with <code>${report.command}</code></p>`}
    <${Checks} checks=${report.checks} earlier=${run.report.turns[checked.earlier - 1]} />
    ${listed("Asked for, and not checked", report.unchecked)}
    ${listed("The project's tests that the change altered", report.changed_tests)}
    <${Screenshots} of=${report.screenshots} />`;
}

// Each time that solutions were tried side by side. The first of them was written before the others, as the project's.
function contests(turns) {
  const starts = turns.filter((turn, index) => turn.candidate && !turns[index - 1].candidate);
  return starts.map((start) => {
    const earlier = turns.slice(0, start.number - 1), after = turns.slice(start.number - 1);
    const choice = after.find((turn) => !turn.candidate), tried = after.filter((turn) => !choice || turn.number < choice.number);
    const first = earlier.slice(earlier.findLastIndex((turn) => turn.request));
    return { choice, candidates: [[1, first], ...groupBy(tried, (turn) => turn.candidate)].sort(([a], [b]) => a - b) };
  });
}

function Candidate({ place, turns, isChosen }) {
  const report = turns.findLast((turn) => turn.report)?.report, written = turns.filter((turn) => turn.call);
  return html`<section class="card candidate" data-kind=${isChosen && "chosen"}>
    <header><h3>Candidate ${place}</h3><${Badge} kind=${report?.verdict} /><${Badge} kind=${isChosen && "chosen"} />
      ${written.length > 0 && html`<${Link} class="number" to=${toTurn(written.at(-1))}>#${written.at(-1).number}<//>`}</header>
    <p class="faint">${report?.reason ?? written.at(-1)?.refused ?? "Not checked at this point."}</p>
    ${written.map((turn) => html`<${Changes} files=${Object.entries(turn.files)} />`)}
  </section>`;
}

function CandidatesTab() {
  const found = contests(useContext(Run).turns);
  if (!found.length) return html`<${Empty}>Only one solution has been tried at this point.<//>`;
  return found.map(({ choice, candidates }) => html`
    <p class="lead">${choice?.text ?? "None has been chosen at this point."}</p>
    <div class="candidates">${candidates.map(([place, turns]) => html`
      <${Candidate} place=${place} turns=${turns} isChosen=${choice?.chosen === place} />`)}</div>`);
}
