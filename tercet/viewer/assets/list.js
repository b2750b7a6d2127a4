// The list of runs: searched, filtered and paged by the store.

const PAGE = 50;
const STATUSES = ["running", "waiting", "stopped", "interrupted", "error", "done", "verified", "unverified", "failed"];
const RESULTS = { build: "Patch", ask: "Answer" }; // the tab at which a finished run opens

function age(since) {
  const seconds = Math.max(Date.now() / 1000 - since, 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= length) ?? [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}

const Filter = ({ name, label, any, value, options }) => html`
  <select aria-label=${label} value=${value} onChange=${(event) => go({ [name]: event.target.value, page: null })}>
    <option value="">${any}</option>${options.map((option) => html`<option value=${option}>${option}</option>`)}
  </select>`;

const RunRow = ({ run }) => html`<tr>
  <td class="task"><a href=${runAddress(run.run, run.status === "done" ? RESULTS[run.workflow] : null)}>${shorten(run.task || run.run, 120)}</a>
    <span class="facts">${joined(shortId(run.run), run.forked_from && `fork of ${shortId(run.forked_from)}`)}</span></td>
  <td>${run.workflow}</td>
  <td><${Badge} kind=${run.status} /> <${Badge} kind=${run.status === "done" && run.verdict} /> <${Badge} kind=${run.forked_from && "fork"} /></td>
  <td class="amount" data-unit="tokens">${number(run.tokens)}</td>
  <td class="amount">${age(run.created)}</td>
</tr>`;

function ListPage({ address }) {
  const { q = "", status = "", workflow = "" } = address, page = Math.max(Math.floor(Number(address.page)) || 1, 1);
  const [found, setFound] = useState(null), offset = (page - 1) * PAGE;
  const problem = usePolling(async (isActive) => {
    const answer = await request(`api/runs?${new URLSearchParams({ q, status, workflow, offset, limit: PAGE })}`);
    if (isActive()) setFound({ ...answer, offset });
    return 2000;
  }, [q, status, workflow, page]);
  document.title = "Runs · Tercet";
  const nothing = q || status || workflow || page > 1 ? "No run matches." : "No runs yet. Start one with tercet build, ask or chat.";
  return html`<${Frame} problem=${problem}>
    <div class="heading">
      <h1>Runs</h1>
      <input type="search" placeholder="Search tasks, ids and outcomes" aria-label="Search runs" value=${q}
        onInput=${(event) => go({ q: event.target.value, page: null }, "search")} />
      <${Filter} name="workflow" label="Workflow" any="Any workflow" value=${workflow} options=${["build", "ask", "chat"]} />
      <${Filter} name="status" label="Status" any="Any status" value=${status} options=${STATUSES} />
    </div>
    ${found?.runs.length === 0 && html`<${Empty}>${nothing}<//>`}
    ${found?.runs.length > 0 && html`<table class="runs">
      <thead><tr>${["Task", "Workflow", "Status", "Tokens", "Started"].map((text) => html`<th scope="col">${text}</th>`)}</tr></thead>
      <tbody>${found.runs.map((run) => html`<${RunRow} key=${run.run} run=${run} />`)}</tbody>
    </table>`}
    ${(found?.total > PAGE || page > 1) && found && html`<nav class="pages" aria-label="Pages">
      <button disabled=${page === 1} onClick=${() => go({ page: page - 1 })}>Newer</button>
      <span class="faint">${number(found.offset + 1)}–${number(found.offset + found.runs.length)} of ${number(found.total)}</span>
      <button disabled=${offset + PAGE >= found.total} onClick=${() => go({ page: page + 1 })}>Older</button>
    </nav>`}
  <//>`;
}
