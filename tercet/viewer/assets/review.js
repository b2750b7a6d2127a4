// A change as a person reviews it: the verdict, the programmer's summary, the evidence and the diff. Then Apply.

// Every test that is new or whose result has changed, the user's own checks, and whatever did not pass.
const isEvidence = (check) => check.before || check.status !== "passed" || ["model", "user"].includes(check.origin);

// The cases of one parametrised test share a row, where they went the same way.
function byTest(checks) {
  const testOf = (check) => (check.kind === "test" ? check.name.replace(/\[.*\]$/, "") : check.name);
  const groups = groupBy(checks, (check) => JSON.stringify([testOf(check), check.origin, check.before, check.status, check.detail]));
  return [...groups.values()].map(([first, ...more]) => (more.length ? { ...first, name: `${testOf(first)} (${more.length + 1} cases)` } : first));
}

function ReviewEvidence({ checked }) {
  const { checks, changed_tests: altered, unchecked } = checked.report, telling = checks.filter(isEvidence);
  return html`<${Heading}>Evidence<//>
    ${telling.length > 0 && html`<${Checks} checks=${byTest(telling)} />`}
    <p class="faint">${checks.length > telling.length && `${plural(checks.length - telling.length, telling.length ? "other check" : "check")} passed. `}
      <${Link} to=${{ tab: "Verdict" }}>See every check<//></p>
    <${Notice}>${altered?.length > 0 && `The change alters these tests of the project: ${altered.join(", ")}`}<//>
    <${Notice}>${unchecked?.length > 0 && `Asked for, and not checked: ${unchecked.join("; ")}`}<//>`;
}

function Apply({ outcome, setOutcome }) {
  const { report } = useContext(Run), { act, busy, refusal } = useAction(), folder = report.original_folder;
  if (!MAY_ACT) return html`<div class="apply"><${Command} words=${["apply", report.run.run]} /></div>`;
  const conflicts = Object.entries(outcome?.conflicts ?? {}), written = Object.keys(outcome?.changed ?? {});
  const isVerified = report.verdict === "verified";
  return html`<div class="apply">
    <p class="buttons">
      <button class=${isVerified && "primary"} disabled=${busy} onClick=${async () => setOutcome(await act("apply"))}>
        ${isVerified ? "Apply" : "Apply anyway"}</button>
      <span class="faint">to <code>${folder}</code></span>
    </p>
    <div role="status">
      <${Notice} kind="error">${refusal}<//>
      ${conflicts.length > 0 && html`<div class="notice conflicts" data-kind="error">
        <p><strong>Nothing was changed.</strong> You have edits that conflict with the change:</p>
        <ul>${conflicts.map(([name, reason]) => html`<li><code class="name">${name}</code>: ${reason}</li>`)}</ul>
        <p>Undo those and apply again, or send a follow-up below: the programmer then works on your files as they are now.</p>
      </div>`}
      <${Notice} kind="ok">${outcome && !conflicts.length
        && (written.length ? `Applied. It changed ${written.join(", ")}.` : "The folder already has the change.")}<//>
    </div>
  </div>`;
}

function PatchTab() {
  const run = useContext(Run), { report, turns, atEnd } = run, changed = changedIn(filesAfter(turns));
  const [applied, setApplied] = useState(), outcome = applied?.version === report.version ? applied?.outcome : null;
  const isDelivered = atEnd && report.run.status === "done", summary = isDelivered && report.summary;
  if (!changed.length && !isDelivered) return html`<${Empty}>Nothing has changed at this point.<//>`;
  const own = changed.filter(([name]) => !report.aside.includes(name)), aside = changed.filter((each) => !own.includes(each));
  const totals = own.map(([, version]) => compared(version, true));
  const checked = turns.at(-1).unchecked?.length === 0 && checkedAt(run), verdict = checked ? checked.report.verdict : "unchecked";
  return html`<section class="card outcome" data-kind=${verdict}>
      <p><${Badge} kind=${verdict} /> ${checked ? checked.report.reason : "The files have not been checked as they now stand."}</p>
      ${isDelivered && report.original_folder && own.length > 0
        && html`<${Apply} outcome=${outcome} setOutcome=${(outcome) => setApplied({ outcome, version: report.version })} />`}
    </section>
    ${summary && html`<${Heading}>The programmer's summary<//><${Html} class="card body own-words" markup=${summary} />`}
    ${checked && html`<${ReviewEvidence} checked=${checked} />`}
    <${Heading}>${plural(own.length, "file")} changed${" "}
      <span class="plus">+${number(sum(totals.map((each) => each.added)))}</span>${" "}
      <span class="minus">−${number(sum(totals.map((each) => each.removed)))}</span><//>
    <${Changes} files=${own} whole conflicts=${outcome?.conflicts} />
    ${aside.length > 0 && html`<${Heading}>Delivered beside the change<//><${ChangeFolds} id="aside" files=${aside} whole />`}`;
}
