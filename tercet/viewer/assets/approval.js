// Tool calls that wait for a person. Each can be approved, edited or refused, and nothing that is typed is dropped.

// Arguments stay text from the server to the reply, because a browser would round a long number.
function argumentsOf({ fields, whole }) {
  const member = ({ name, text, json }) => `${JSON.stringify(name)}: ${json ? text : JSON.stringify(text)}`;
  return whole ?? `{${fields.map(member).join(", ")}}`;
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

function faultOf({ fields, whole }) {
  if (whole != null) return parsed(whole)?.constructor === Object ? "" : "The arguments must be one JSON object.";
  const broken = fields.find((field) => field.json && parsed(field.text) === undefined);
  return broken ? `${broken.name} must be a JSON value, such as 5, true or "text".` : "";
}

const isRefused = (draft) => draft.refused || draft.reason.trim() !== "";
const isEdited = (draft) => argumentsOf(draft) !== argumentsOf(draft.call);

function decisionOf(draft) {
  if (isRefused(draft)) return JSON.stringify({ type: "reject", message: draft.reason.trim() });
  return isEdited(draft) ? `{"type":"edit","args":${argumentsOf(draft)}}` : `{"type":"approve"}`;
}

function replyOf(drafts) {
  if (drafts.every((draft) => !isRefused(draft) && !isEdited(draft))) return "yes";
  if (drafts.every((draft) => isRefused(draft) && !draft.reason.trim())) return "no";
  return `[${drafts.map(decisionOf).join(",")}]`;
}

function WaitingCall({ draft, change, isOneOfMany }) {
  const { call, fields, whole } = draft, refused = isRefused(draft), edited = isEdited(draft);
  const box = (label, text, set) => html`<label class="argument">${label}
    <textarea class="mono" rows=${Math.min(text.split("\n").length, 16)} spellcheck=${false} disabled=${refused} value=${text}
      onInput=${(event) => set(event.target.value)} /></label>`;
  const option = (label, isChosen, changes) => html`<label>
    <input type="radio" name="call ${draft.place}" checked=${isChosen} onChange=${() => change(changes)} /> ${label}</label>`;
  return html`<div class="tool waiting" role="group" aria-label=${call.name} data-kind=${refused ? "failed" : "waiting"}>
    <header>
      <code class="name">${call.name}</code><${Badge} kind=${!refused && edited && "edited"} />
      ${(edited || whole != null) && html`<button type="button" data-link onClick=${() => change({ fields: call.fields, whole: null })}>Undo edits</button>`}
      ${whole == null && html`<button type="button" data-link onClick=${() => change({ whole: argumentsOf(draft) })}>Edit as JSON</button>`}
      ${isOneOfMany && html`<span class="options">
        ${option("Approve", !refused, { refused: false, reason: "" })}${option("Refuse", refused, { refused: true })}</span>`}
    </header>
    ${whole != null ? box("arguments", whole, (text) => change({ whole: text })) : fields.map((field) => box(field.name, field.text,
      (text) => change({ fields: fields.map((each) => (each === field ? { ...field, text } : each)) })))}
    <${Notice} kind="error">${!refused && faultOf(draft)}<//>
    <label>To refuse it with a reason, write that here
      <textarea rows="1" value=${draft.reason} onInput=${(event) => change({ reason: event.target.value })} /></label>
  </div>`;
}

function Approval({ pause }) {
  const [drafts, setDrafts] = useState(pause.calls.map((call, place) => ({ call, place, fields: call.fields, reason: "" })));
  const change = (place) => (changes) => setDrafts((all) => all.with(place, { ...all[place], ...changes }));
  const allowed = drafts.filter((draft) => !isRefused(draft)), many = drafts.length > 1;
  let label = many ? "Approve all" : "Approve";
  if (allowed.some(isEdited)) label = many ? "Run all, as edited" : "Run the edited call";
  if (allowed.length < drafts.length) label = `Run ${allowed.length} and refuse ${drafts.length - allowed.length}`;
  const choices = [
    allowed.length > 0 && [label, { reply: replyOf(drafts) }, !allowed.some(faultOf)],
    [many ? "Refuse all" : "Refuse", { reply: replyOf(drafts.map((draft) => ({ ...draft, refused: true }))) }],
  ];
  const fields = drafts.map((draft) => html`<${WaitingCall} draft=${draft} change=${change(draft.place)} isOneOfMany=${many} />`);
  return html`<${ResumeForm} title="${pause.agent ?? "An agent"} wants to use ${many ? plural(drafts.length, "tool") : "a tool"}"
    choices=${choices.filter(Boolean)} fields=${fields}>
    ${EMBEDDED && pause.calls.map((use) => html`<${ToolUse} use=${use} />`)}<//>`;
}
