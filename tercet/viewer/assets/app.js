// The list of runs and the page of one run. What the reader has chosen lives in the URL, so a reload keeps it.

const EMBEDDED = JSON.parse(document.getElementById("report").textContent);
const app = document.getElementById("app");
const chosen = () => new URLSearchParams(location.hash.slice(1));
let visit = 0; // rises with each page, which ends the polling of the one before

function choose(name, value) {
  const all = chosen();
  value == null || value === "" ? all.delete(name) : all.set(name, value);
  history.replaceState(null, "", `#${all}`);
}

// Fetches `url()` every second, and hands over each answer that says something new.
async function poll(url, show) {
  const mine = visit;
  while (mine === visit) {
    let problem = "";
    try {
      const response = await fetch(url()), data = response.status === 204 ? null : await response.json();
      if (mine !== visit) return;
      data?.error ? (problem = data.error) : data && show(data);
    } catch {
      problem = "The viewer's server is not answering.";
    }
    document.getElementById("problem").textContent = problem;
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

function frame(...content) {
  const name = [h("span.mark", { "aria-hidden": "true" }, h("i"), h("i"), h("i")), "Tercet"];
  app.replaceChildren(
    h("header.top", null, EMBEDDED ? h("span.brand", null, name) : h("a.brand", { href: "#" }, name),
      h("span", { id: "problem", role: "status" })),
    h("main", null, content));
}

function age(since) {
  const seconds = Math.max(Date.now() / 1000 - since, 0);
  const [size, unit] = [[86400, "d"], [3600, "h"], [60, "min"]].find(([length]) => seconds >= length) || [];
  return size ? `${Math.floor(seconds / size)} ${unit} ago` : "just now";
}

function listPage() {
  const results = h(""), url = () => `api/runs?${new URLSearchParams({ q: search.value })}`;
  const search = h("input", { type: "search", placeholder: "Search runs", "aria-label": "Search runs", value: chosen().get("q") });
  let last;
  const show = ({ runs, total }) => {
    if (last === (last = JSON.stringify(runs))) return;
    const focused = results.contains(document.activeElement) && document.activeElement.href;
    results.replaceChildren(
      runs.length ? table(["Task", "Workflow", "Status", "Tokens", "Started"], runs.map((run) => [
        h("a", { href: `#${new URLSearchParams({ run: run.run })}` }, shorten(run.task || run.run, 110)),
        run.workflow, [badge(run.status), " ", badge(run.verdict)], number(run.tokens), age(run.created),
      ])) : empty(search.value ? "No run matches." : "No runs yet. Start one with tercet build, ask or chat."),
      total > runs.length ? empty(`${number(total - runs.length)} older runs are not shown. Search to find them.`) : "");
    [...results.querySelectorAll("a")].find((link) => link.href === focused)?.focus();
  };
  search.addEventListener("input", () => (choose("q", search.value), visit++, poll(url, show)));
  document.title = "Runs · Tercet";
  frame(h(".heading", null, h("h1", null, "Runs"), search), results);
  poll(url, show);
}

function runPage(report) {
  const views = { Dialogue: null, ...TABS[report.run.workflow] }, names = Object.keys(views);
  const summary = h("section.summary"), list = h("ol.dialogue"), other = h(".view"), graph = graphDrawing(report.graph);
  let tab = names.find((name) => name === chosen().get("tab")) || (report.run.status === "not run" ? "Chain" : "Dialogue");
  let at = Number(chosen().get("at")) || null, timer = null; // null follows the end

  const tabs = names.map((name) => h("button", { role: "tab", onclick: () => (choose("tab", (tab = name)), draw()) }, name));
  const position = () => Math.min(at ?? Infinity, report.turns.length);
  const slider = h("input", { type: "range", min: 1, "aria-label": "Position", oninput: () => go(Number(slider.value)) });
  const play = h("button.primary", { onclick: toggle }), counter = h("output");
  const controls = h(".controls", { role: "group", "aria-label": "Replay" }, play,
    h("button", { "aria-label": "Step back", onclick: () => go(position() - 1) }, "‹"),
    h("button", { "aria-label": "Step forward", onclick: () => go(position() + 1) }, "›"), slider, counter);

  function go(to) {
    at = to >= report.turns.length ? null : Math.max(to, 1);
    if (at === null && timer) toggle();
    choose("at", at);
    draw();
    if (tab === "Dialogue") list.children[position() - 1]?.scrollIntoView({ block: "nearest" });
  }

  function toggle() {
    const mine = visit;
    timer = timer ? clearInterval(timer) : setInterval(() => (mine === visit ? go(position() + 1) : toggle()), 900);
    play.textContent = timer ? "Pause" : "Play";
    if (timer && at === null) go(1);
  }

  function draw() {
    const shown = position(), turns = report.turns.slice(0, shown);
    [...list.children].forEach((card, index) => card.hidden !== index >= shown && (card.hidden = index >= shown));
    graph.querySelectorAll(".node").forEach((node) => node.classList.toggle("active", node.dataset.node === turns.at(-1)?.node));
    tabs.forEach((button, index) => button.setAttribute("aria-selected", names[index] === tab));
    Object.assign(slider, { max: report.turns.length, value: shown });
    counter.textContent = `${number(shown)} / ${number(report.turns.length)}`;
    play.textContent = timer ? "Pause" : "Play";
    controls.hidden = !report.turns.length;
    list.hidden = tab !== "Dialogue";
    other.replaceChildren(views[tab] ? h("", null, views[tab](report, turns)) : "");
  }

  function update(fresh) {
    const following = at === null && list.children.length && innerHeight + scrollY >= document.body.scrollHeight - 80;
    const { run, usage } = (report = fresh);
    const facts = [run.workflow, shorten(run.run, 40), plural(usage.calls, "call"), plural(tokensOf(usage), "token"),
      usage.cost != null && `cost ${usage.cost.toFixed(4)}`, report.stop_reason && `stop reason: ${spaced(report.stop_reason)}`];
    document.title = `${shorten(run.task, 40)} · Tercet`;
    summary.replaceChildren(h("", null,
      h("h1", null, shorten(run.task, 180)),
      h("p", null, badge(run.status), " ", badge(report.verdict), " ", h("span.faint", null, facts.filter(Boolean).join(" · "))),
      [run.error, report.question, ...(report.notes || [])].filter(Boolean).map((text) => h("p.notice", null, text))));
    updateDialogue(list, report);
    draw();
    if (following && tab === "Dialogue") scrollTo(0, document.body.scrollHeight);
  }

  document.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (!step || event.altKey || event.metaKey || event.target.closest("input, dialog, pre")) return;
    if (event.target.role !== "tab") return go(position() + step);
    const next = tabs.at((tabs.indexOf(event.target) + step) % tabs.length);
    next.focus();
    next.click();
  };
  frame(summary, h(".toolbar", null, h("nav.tabs", { role: "tablist" }, tabs), controls),
    h(".columns", null, h(".content", { role: "tabpanel" }, list, other), h("aside", null, graph)));
  update(report);
  return update;
}

function navigate() {
  visit++;
  document.onkeydown = null;
  if (EMBEDDED) return runPage(EMBEDDED);
  const run = chosen().get("run");
  if (!run) return listPage();
  let update, version = "";
  frame(empty("Loading…"));
  poll(() => `api/runs/${encodeURIComponent(run)}?since=${version}`, (report) => {
    version = report.version;
    update ? update(report) : (update = runPage(report));
  });
}

addEventListener("hashchange", navigate);
navigate();
