// The forms that answer, resume, stop or fork a run. A page that may not act shows the command that would.

const MAY_ACT = ACCESS === "acts";
const quoted = (word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

function Command({ words, label }) {
  const { command = "tercet" } = useContext(Run).report, text = [command, ...words.map((word) => quoted(String(word)))].join(" ");
  const [copied, setCopied] = useState("");
  const copy = () => navigator.clipboard.writeText(text).then(() => setCopied(text), () => {});
  return html`<p class="command">${label && html`<span class="faint">${label}</span>`}<code>${text}</code>
    ${navigator.clipboard && html`<button type="button" onClick=${copy}>${copied === text ? "Copied" : "Copy"}</button>`}</p>`;
}

const flagsOf = (order) =>
  Object.entries(order).filter(([, value]) => value != null).flatMap(([name, value]) => [`--${name.replaceAll("_", "-")}`, value]);

// Gives `act(action, order)`, whether one is under way, and why the last was refused.
function useAction() {
  const { report, refresh } = useContext(Run), [state, setState] = useState({});
  async function act(action, order = {}) {
    setState({ busy: true });
    try {
      const answer = await request(route(action, report.run.run), { ...order, version: report.version });
      setState({});
      return answer;
    } catch (error) {
      setState({ refusal: error.message });
      return null;
    } finally {
      refresh();
    }
  }
  return { act, ...state };
}

// `choices` are [label, order, whether it is ready], the first being the usual one. A page that may not act keeps the
// fields, and writes each choice out as a command. An exported one has no fields.
function ResumeForm({ title, choices, fields, children }) {
  const { report, live } = useContext(Run), { act, busy, refusal } = useAction(), { run, status } = report.run;
  const isOff = (choice) => !MAY_ACT || busy || choice[2] === false;
  function submit(event) {
    event.preventDefault();
    if (!isOff(choices[0])) act("resume", choices[0][1]);
  }
  const onKey = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && submit(event);
  const inTerminal = status === "waiting" && choices[0][2] === false ? [["Answer in a terminal", {}]] : [];
  return html`<form class="card way" data-kind=${status} aria-label=${title} onSubmit=${submit} onKeyDown=${onKey}>
    <h2>${title}</h2>
    ${children}
    ${!EMBEDDED && fields}
    ${MAY_ACT && html`<p class="buttons">${choices.map((choice, index) => (index === 0
      ? html`<button class="primary" disabled=${isOff(choice)}>${choice[0]}</button>`
      : html`<button type="button" disabled=${isOff(choice)} onClick=${() => act("resume", choice[1])}>${choice[0]}</button>`))}</p>`}
    <div role="alert"><${Notice} kind="error">${refusal ?? live.failure}<//></div>
    ${!MAY_ACT && [...inTerminal, ...choices.filter((choice) => choice[2] !== false)].map(([label, order]) => html`
      <${Command} label=${label} words=${["resume", run, ...flagsOf(order)]} />`)}
  </form>`;
}

function useField(initial, label, attributes = {}) {
  const [value, setValue] = useState(initial), { tag = "textarea", ...rest } = attributes;
  return [value, html`<label>${label}<${tag} ...${rest} value=${value} onInput=${(event) => setValue(event.target.value)} /></label>`];
}

function Question({ pause }) {
  const [reply, field] = useField("", "Your reply");
  const others = {
    review: [["Approve", { reply: "" }]],
    question: [["Let it decide", { reply: "" }]],
    message: [["Send no reply", { reply: "" }], ["End the chat", { reply: "exit" }]],
  };
  const choices = [["Send", { reply }, reply.trim() !== ""], ...(others[pause.kind] ?? [])];
  const title = pause.kind === "question" ? `The ${pause.agent} has a question` : "The run is waiting for you";
  return html`<${ResumeForm} title=${title} choices=${choices} fields=${field}>
    <p class="question">${pause.question}</p><//>`;
}

function Speaker({ pause }) {
  const choices = [...pause.options.map((name) => [name, { reply: name }]), ["End the chat", { reply: "exit" }]];
  return html`<${ResumeForm} title="Choose the next speaker" choices=${choices}><p class="question">${pause.question}</p><//>`;
}

function PlanReview({ pause }) {
  const [plan, field] = useField(pause.plan, "The plan", { class: "mono", rows: Math.min(pause.plan.split("\n").length + 1, 20) });
  const isEdited = plan !== pause.plan;
  const choices = [isEdited ? ["Run the edited plan", { reply: plan }, plan.trim() !== ""] : ["Run the plan", { reply: "" }],
    ["Refuse", { reply: "no" }]];
  return html`<${ResumeForm} title="Review the plan" choices=${choices} fields=${field}>
    <p class="question">${pause.question}</p>${EMBEDDED && html`<${Plain}>${pause.plan}<//>`}<//>`;
}

function Budget({ pause }) {
  const spent = pause[pause.limit], unit = pause.limit === "max_calls" ? "call" : "token";
  const [limit, field] = useField(Math.max(2 * spent, 10), `New budget, in ${unit}s`, { tag: "input", type: "number", min: spent + 1, required: true });
  return html`<${ResumeForm} title="The budget of ${plural(spent, unit)} is spent" fields=${field}
    choices=${[["Raise the budget and resume", { [pause.limit]: Number(limit) }]]}><p>The work so far is kept.</p><//>`;
}

function Resumption({ run }) {
  const [model, field] = useField("", "Another model (optional)", { tag: "input", placeholder: "provider:name" });
  return html`<${ResumeForm} title=${run.status === "error" ? "The run failed" : "The run was interrupted"} fields=${field}
    choices=${[["Resume", { model: model.trim() || null }]]}>
    ${run.error && html`<${Plain}>${run.error}<//>`}<p>No finished call is made again.</p><//>`;
}

function FollowUp({ run }) {
  const title = { build: "The next change", ask: "The next question", chat: "The next message" }[run.workflow];
  const [reply, field] = useField("", title, { rows: 2 });
  return html`<${ResumeForm} title="Follow up" choices=${[["Send", { reply }, reply.trim() !== ""]]} fields=${field} />`;
}

function NextStep() {
  const { run, pause, version } = useContext(Run).report;
  if (!run.created || run.status === "running") return null; // a folder or a company is in no store
  let Form = Resumption;
  if (run.status === "done" && EMBEDDED) return null;
  if (run.status === "done") Form = FollowUp;
  if (pause?.limit) Form = Budget;
  if (run.status === "waiting") Form = { approval: Approval, plan: PlanReview, speaker: Speaker }[pause.kind] ?? Question;
  // A plan that was sent back keeps its form, and so the person's edit.
  return html`<${Form} key=${pause?.plan ?? version} run=${run} pause=${pause} />`;
}

function Stop() {
  const { live } = useContext(Run), { act, busy, refusal } = useAction();
  if (live.stopping) return html`<span class="faint" role="status">Stopping at the next checkpoint…</span>`;
  if (!MAY_ACT) return html`<span>Ctrl-C in its terminal stops it.</span>`;
  return html`<button disabled=${busy} onClick=${() => act("stop")}>Stop</button><span role="alert">${refusal}</span>`;
}

function ForkDialog({ close }) {
  const { report, position } = useContext(Run), { act, busy, refusal } = useAction(), { run } = report.run;
  const [points, setPoints] = useState(null);
  const [model, field] = useField("", "Another model (optional)", { tag: "input", placeholder: "provider:name" });
  const problem = usePolling(async () => setPoints(await request(route("steps", run, { turn: position }))), []);
  const order = { model: model.trim() || null };
  async function fork(event) {
    event.preventDefault();
    const answer = await act("fork", { ...order, step: points.step });
    if (answer) location.hash = runAddress(answer.run);
  }
  return html`<${Dialog} title="Fork after turn ${position}" close=${close}><form class="way" onSubmit=${fork}>
    <p>A fork keeps the steps up to this one, and goes on from there. This run stays as it is.</p>
    ${points && html`<label>The last step to keep
        <select value=${points.step} onChange=${(event) => setPoints({ ...points, step: Number(event.target.value) })}>
          ${points.steps.map(({ step, nodes }) => html`<option value=${step}>${step}: ${[...new Set(nodes)].join(", ")}</option>`)}
        </select></label>
      ${field}
      ${MAY_ACT ? html`<p class="buttons"><button class="primary" disabled=${busy}>Fork and run</button></p>`
        : html`<${Command} words=${["fork", run, "--at", points.step, ...flagsOf(order)]} />`}`}
    <div role="alert"><${Notice} kind="error">${refusal ?? problem}<//></div>
  </form><//>`;
}

function Fork({ label }) {
  const [isOpen, setOpen] = useState(false);
  return html`<button onClick=${() => setOpen(true)}>${label}</button>${isOpen && html`<${ForkDialog} close=${() => setOpen(false)} />`}`;
}
