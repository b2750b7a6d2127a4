// Files and diffs, with line numbers, and a link from each written line to the call that wrote it.

const CONTEXT = 3;

// Opens a turn in the dialogue, with its last call unfolded.
const toTurn = (turn) => ({ tab: null, file: null, at: turn.number, call: turn.call ?? turn.calls.at(-1) });

function Author({ turn, repeated }) {
  if (!turn || turn.number === 1) return html`<span class="author" />`;
  const label = `Written by ${turn.agent} in turn ${turn.number}`;
  return html`<${Link} class=${repeated ? "author repeated" : "author"} to=${toTurn(turn)} title=${label}
    aria-label=${label} tabindex=${repeated ? -1 : 0} data-text="#${turn.number}" />`;
}

// `rows` are { kind, old, now, markup, author }, or { hidden, reveal } for the lines that are left out.
function Lines({ rows, isDiff }) {
  const { report } = useContext(Run);
  const hasAuthors = rows.some((row) => row.author);
  return html`<div class=${isDiff ? "code diff" : "code"} tabindex="0"><div>${rows.map((row, index) => {
    if (row.hidden) return html`<button class="gap" onClick=${row.reveal}>⋯ ${plural(row.hidden, "unchanged line")}</button>`;
    return html`<div class="line ${row.kind}" data-turn=${row.author}>
      ${hasAuthors && html`<${Author} turn=${report.turns[row.author - 1]} repeated=${rows[index - 1]?.author === row.author} />`}
      ${isDiff && html`<span class="place" data-text=${row.old} />`}
      <span class="place" data-text=${row.now} />
      <${Html} tag="code" markup=${row.markup} />
    </div>`;
  })}</div></div>`;
}

function Source({ lines, authors = [] }) {
  if (!lines.length) return html`<${Empty}>An empty file.<//>`;
  return html`<${Lines} rows=${lines.map((markup, at) => ({ kind: "same", now: at + 1, markup, author: authors[at] }))} />`;
}

function Diff({ before = [], after = [], edits, authors = [] }) {
  const [revealed, setRevealed] = useState([]);
  const rows = [];
  function same(start, end, shift) {
    const lead = start === 0 ? 0 : CONTEXT, trail = end === before.length ? 0 : CONTEXT;
    const hidden = end - start - lead - trail;
    for (let at = start; at < end; at++) {
      if (at === start + lead && hidden > 2 && !revealed.includes(start)) {
        rows.push({ hidden, reveal: () => setRevealed([...revealed, start]) });
        at += hidden - 1;
      } else {
        rows.push({ kind: "same", old: at + 1, now: at + shift + 1, markup: after[at + shift] });
      }
    }
  }
  let next = 0;
  for (const [start, end, newStart, newEnd] of edits) {
    same(next, start, newStart - start);
    for (let at = start; at < end; at++) rows.push({ kind: "removed", old: at + 1, markup: before[at] });
    for (let at = newStart; at < newEnd; at++) rows.push({ kind: "added", now: at + 1, markup: after[at], author: authors[at] });
    next = end;
  }
  same(next, before.length, after.length - before.length);
  return rows.length ? html`<${Lines} rows=${rows} isDiff />` : html`<${Empty}>An empty file.<//>`;
}

// A file's version against the one before it or, if `whole`, against the original project.
function compared(version, whole) {
  const from = whole ? version.original : version.before, edits = whole ? version.patch : version.edits;
  let kind = "modified";
  if (!from) kind = "added";
  if (!version.text) kind = "deleted";
  const added = sum(edits.map((edit) => edit[3] - edit[2])), removed = sum(edits.map((edit) => edit[1] - edit[0]));
  return { from, edits, kind, added, removed };
}

function ChangeTitle({ name, version, whole }) {
  const { kind, added, removed } = compared(version, whole);
  return html`<code class="name">${name}</code> <span class="faint">${kind}</span>
    ${added > 0 && html` <span class="plus">+${added}</span>`}${removed > 0 && html` <span class="minus">−${removed}</span>`}`;
}

// `texts` are given for another run's change.
function Change({ version, whole, texts, withAuthors }) {
  const { report } = useContext(Run), { from, edits } = compared(version, whole), lines = texts ?? report.texts;
  return html`<${Diff} before=${lines[from]} after=${lines[version.text]} edits=${edits} authors=${withAuthors ? version.authors : []} />`;
}

const Changes = ({ files, whole, conflicts = {} }) => files.map(([name, version]) => html`
  <section class="file" key=${name} data-file=${name}>
    <h3><${ChangeTitle} name=${name} version=${version} whole=${whole} /> <${Badge} kind=${Object.hasOwn(conflicts, name) && "conflict"} /></h3>
    <${Change} version=${version} whole=${whole} withAuthors />
  </section>`);

const ChangeFolds = ({ id, files, whole, texts, opensUpTo = -1 }) => files.map(([name, version]) => {
  const { added, removed } = compared(version, whole);
  return html`<${Fold} key=${name} id="${id} ${name}" kind="change" startsOpen=${added + removed <= opensUpTo}
    title=${html`<${ChangeTitle} name=${name} version=${version} whole=${whole} />`}>
    ${() => html`<${Change} version=${version} whole=${whole} texts=${texts} />`}<//>`;
});

// Until a file is chosen, it shows the `usual` one.
function FileBrowser({ names, usual, children }) {
  const { address } = useContext(Run);
  const chosen = [address.file, usual].find((name) => names.includes(name)) ?? names.find((name) => name.startsWith("main")) ?? names[0];
  return html`<div class="files">
    <nav aria-label="Files">${names.map((name) => html`
      <button key=${name} aria-pressed=${name === chosen} onClick=${() => go({ file: name })}>${name}</button>`)}</nav>
    <div class="shown">${children(chosen)}</div>
  </div>`;
}
