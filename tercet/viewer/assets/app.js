// The page of one run: its summary, its tabs, the replay's controls, and where the screen stands.

const LABELS = { Tokens: "Time & tokens", Values: "Shared values" };
const WIDE = ["Rounds", "Candidates", "Parent"]; // side by side, so they take the graph's room too

function tabsOf(report) {
  if (report.run.status === "not run") return { Chain: ChainTab };
  const own = {
    build: {
      Patch: PatchTab, Files: FilesTab, Rounds: RoundsTab, Verdict: VerdictTab,
      Candidates: report.turns.some((turn) => turn.candidate) && CandidatesTab, Chain: ChainTab,
    },
    ask: { Answer: AnswerTab, Plan: PlanTab, Sources: SourcesTab },
    chat: { Speakers: SpeakersTab, Values: report.variables && ValuesTab, Files: report.workspace && WorkspaceTab },
  };
  const all = { Dialogue, ...own[report.run.workflow], Tokens: TokensTab, Parent: report.parent && ParentTab };
  return Object.fromEntries(Object.entries(all).filter(([, view]) => view));
}

// A `problem` stays on the screen, wherever that is scrolled to.
function Frame({ problem, tools, children }) {
  const name = html`<span class="mark" aria-hidden="true"><i /><i /><i /></span>Tercet`;
  return html`<header class="top">
      ${EMBEDDED ? html`<span class="brand">${name}</span>` : html`<a class="brand" href="#" aria-label="All runs">${name}</a>`}
      ${!EMBEDDED && ACCESS === "read-only" && html`<${Badge} kind="read-only" />`}${tools}
    </header>
    <main class=${problem && "stale"}>${children}</main>
    <div id="problem" role="alert">${problem && html`<p>${problem}${children && " What you see may be out of date."}</p>`}</div>`;
}

function Summary() {
  const run = useContext(Run), { report, turns, atEnd, position, problem } = run;
  const [calls, input_tokens, output_tokens, cached_tokens] = turns.at(-1)?.spent ?? [];
  const usage = atEnd ? report.usage : { calls, input_tokens, output_tokens, cached_tokens: cached_tokens || null };
  const isChecked = turns.at(-1)?.unchecked?.length === 0;
  const verdict = atEnd ? report.verdict : isChecked && checkedAt(run).report.verdict;
  const facts = joined(report.run.workflow, shorten(report.run.run, 40), atEnd && report.model, plural(usage.calls, "call"),
    plural(tokensOf(usage), "token"), cachedShare(usage), usage.cost != null && `cost ${usage.cost.toFixed(4)}`,
    atEnd && report.stop_reason && `stop reason: ${spaced(report.stop_reason)}`);
  const status = problem && report.run.status === "running" ? "disconnected" : report.run.status;
  const folder = report.run.workflow === "build" || report.run.forked_from ? report.folder : "";
  return html`<section class="summary">
    <h1>${shorten(report.title.trim().split("\n\n")[0], 180)}</h1>
    <p>${atEnd ? html`<${Badge} kind=${status} />` : html`<${Badge} kind="replay">replay, turn ${number(position)}<//>`}
      ${" "}<${Badge} kind=${verdict} /> <${Badge} kind=${report.run.forked_from && "fork"} /> <span class="faint">${facts}</span></p>
    ${folder && html`<p class="faint folder">Folder: <code>${folder}</code>
      ${report.is_parents_folder && " (the parent's: this fork gets its own when it goes on)"}</p>`}
  </section>`;
}

function Tabs({ names, chosen }) {
  const choose = (name) => go({ tab: name === "Dialogue" ? null : name });
  useLayoutEffect(() => {
    const tab = document.getElementById(`tab-${chosen}`);
    tab.parentElement.scrollLeft = tab.offsetLeft - tab.parentElement.clientWidth / 2;
  }, [chosen]);
  function onKey(event) {
    const at = names.indexOf(chosen), to = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: -1 }[event.key];
    if (to === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const name = names.at(to % names.length);
    document.getElementById(`tab-${name}`).focus();
    choose(name);
  }
  return html`<nav class="tabs" role="tablist" onKeyDown=${onKey}>${names.map((name) => html`
    <button key=${name} id="tab-${name}" role="tab" aria-selected=${name === chosen} tabindex=${name === chosen ? 0 : -1}
      onClick=${() => choose(name)}>${LABELS[name] ?? name}</button>`)}</nav>`;
}

// What is being typed stays, though the run moves on.
function TurnNumber({ at, count, move }) {
  const [typed, setTyped] = useState(null);
  function enter() {
    const to = parseInt(typed?.replace(/\D/g, ""));
    setTyped(null);
    if (to >= 0) move(to);
  }
  return html`<label class="turn-number">
    <input aria-label="Go to turn" inputmode="numeric" enterkeyhint="go" value=${typed ?? at} style=${{ width: `${String(count).length + 2}ch` }}
      onFocus=${(event) => event.target.select()} onInput=${(event) => setTyped(event.target.value)} onBlur=${enter}
      onKeyDown=${(event) => event.key === "Enter" && enter()} /> / ${number(count)}</label>`;
}

function Controls({ toEnd }) {
  const { report, wanted } = useContext(Run), [isPlaying, setPlaying] = useState(false);
  const move = (to) => go({ at: to >= report.count ? null : Math.max(to, 1) }, "replay");
  useLayoutEffect(() => {
    if (wanted === report.count) setPlaying(false);
    const timer = isPlaying && setTimeout(() => move(wanted + 1), 900);
    document.onkeydown = (event) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
      const isTaken = event.target.closest("input, textarea, select, dialog, pre, .code, .scroll, .tabs");
      if (step && !isTaken && !event.altKey && !event.metaKey) move(wanted + step);
    };
    return () => {
      clearTimeout(timer);
      document.onkeydown = null;
    };
  }, [isPlaying, wanted, report.count]);
  function toggle() {
    if (!isPlaying && wanted === report.count) move(1);
    setPlaying(!isPlaying && report.count > 1);
  }
  return html`<div class="controls" role="group" aria-label="Replay">
    <button class="primary" onClick=${toggle}>${isPlaying ? "Pause" : "Play"}</button>
    <button aria-label="Step back" onClick=${() => move(wanted - 1)}>‹</button>
    <input type="range" aria-label="Position" min="1" max=${report.count} value=${wanted} onInput=${(event) => move(Number(event.target.value))} />
    <button aria-label="Step forward" onClick=${() => move(wanted + 1)}>›</button>
    <${TurnNumber} at=${wanted} count=${report.count} move=${move} />
    <button onClick=${toEnd}>Latest</button>
  </div>`;
}

const isAtBottom = () => innerHeight + scrollY >= document.documentElement.scrollHeight - 60;
const scrollToBottom = () => scrollTo(0, document.documentElement.scrollHeight);

// Shows what the turn brought, or else the latest before it that this view has.
function scrollToTurn(position) {
  const earlier = [...document.querySelectorAll(".view [data-turn]")].filter((each) => each.dataset.turn <= position);
  const latest = earlier.reduce((found, each) => (Number(each.dataset.turn) > found.dataset.turn ? each : found), earlier[0]);
  latest?.scrollIntoView({ block: latest.offsetHeight > innerHeight / 3 ? "start" : "center" });
}

// The screen follows a run only for a reader who is at its end and has not just opened something.
function useFollowing() {
  const screen = useRef({ isReading: false, follows: false }).current;
  useLayoutEffect(() => {
    const onClick = (event) => event.target.closest("summary") && (screen.isReading = true);
    const onScroll = () => isAtBottom() && (screen.isReading = false);
    addEventListener("click", onClick);
    addEventListener("scroll", onScroll);
    return () => {
      removeEventListener("click", onClick);
      removeEventListener("scroll", onScroll);
    };
  }, []);
  return screen;
}

function Panel({ View }) {
  const [error] = useErrorBoundary();
  return error ? html`<${Notice} kind="error">This view cannot be drawn: ${error.message}<//>` : html`<${View} />`;
}

function RunView({ screen }) {
  const run = useContext(Run), { report, address, position, wanted, atEnd, first } = run;
  const tabs = tabsOf(report), names = Object.keys(tabs), tab = names.find((name) => name === address.tab) ?? names[0];
  const isStored = !EMBEDDED, { status } = report.run;
  document.title = `${status === "waiting" ? "Waiting: " : ""}${shorten(report.title, 40)} · Tercet`;
  if (address.call && screen.call !== address.call) opened.add(address.call);
  screen.call = address.call;

  useLayoutEffect(() => {
    if (position !== wanted) return;
    const isFirstSight = !screen.wasSeen, isNewTab = screen.tab !== tab;
    Object.assign(screen, { wasSeen: true, tab });
    if (tab === "Dialogue" && !address.at) return void ((!isFirstSight || status !== "done") && scrollToBottom());
    if (isNewTab && tab !== "Dialogue") scrollTo(0, 0);
    const hasFollowUp = document.querySelector(".exchange + .exchange");
    if (!isNewTab || hasFollowUp || (address.at && ["Dialogue", "Speakers"].includes(tab))) scrollToTurn(position);
  }, [tab, address.at, position === wanted]);
  useLayoutEffect(() => {
    if (screen.follows && tab === "Dialogue" && !address.at) {
      scrollToBottom();
      if (position - first > MOST_DRAWN) run.showFrom(position - WINDOW);
    }
    screen.follows = false;
  });
  function toEnd() {
    go({ at: null });
    if (tab === "Dialogue") scrollToBottom();
  }

  const tools = isStored && html`<${Fork} label="Fork…" /><a class="button" href=${route("export", report.run.run)} download="${shorten(report.run.run, 36)}.html" onClick=${download}>Export</a>`;
  return html`<${Frame} problem=${run.problem} tools=${tools}>
    <${Summary} />
    <div class="toolbar">
      <${Tabs} names=${names} chosen=${tab} />
      ${report.count > 0 && html`<${Controls} toEnd=${toEnd} />`}
    </div>
    <div class=${WIDE.includes(tab) ? "columns wide" : "columns"}>
      <div class="content">
        <div class="view" role="tabpanel" aria-labelledby="tab-${tab}" aria-busy=${position !== wanted}>
          <${Panel} key=${tab} View=${tabs[tab]} />
        </div>
        ${atEnd && !run.turns.at(-1)?.notes && report.notes.map((note) => html`<${Notice}>${note}<//>`)}
        ${atEnd && status === "running" && !run.problem && html`<p class="working">
          <span role="status">Running: ${[...new Set(activeNodes(run))].join(", ")}</span>${isStored && html`<${Stop} />`}</p>`}
        <div hidden=${!atEnd || (status === "done" && !["Dialogue", "Answer", "Patch"].includes(tab))}><${NextStep} /></div>
      </div>
      <${Graph} />
    </div>
  <//>`;
}

function RunPage({ address }) {
  const screen = useFollowing();
  const run = useRun(address, () => (screen.follows = screen.wasSeen && !screen.isReading && isAtBottom()));
  if (!run.report) return html`<${Frame} problem=${run.problem}>${run.problem ? null : html`<${Empty}>Loading…<//>`}<//>`;
  return html`<${Run.Provider} value=${run}><${RunView} screen=${screen} /><//>`;
}

function App() {
  const address = useAddress();
  if (ACCESS === "locked") return html`<${Frame} problem="Open the address that tercet view printed, with its token." />`;
  return EMBEDDED || address.run ? html`<${RunPage} key=${address.run} address=${address} />` : html`<${ListPage} address=${address} />`;
}

if (ACCESS === "locked" && TOKEN && GIVEN_TOKEN === null) location.replace(`?token=${TOKEN}${location.hash}`);
history.scrollRestoration = "manual";
render(html`<${App} />`, document.getElementById("app"));
