// The page's state is the address and the run's report, and every view is a function of those two.

const EMBEDDED = JSON.parse(document.getElementById("report").textContent);
const ACCESS = document.getElementById("app").dataset.access;
const GIVEN_TOKEN = new URLSearchParams(location.search).get("token");
const TOKEN = keepToken();
const WINDOW = 40; // the turns that are drawn at first, and that each "earlier" adds
const SLOW = 8000; // milliseconds after which a server that has not answered counts as lost
const MOST_DRAWN = 400; // while following a run
const NO_ANSWER = "The viewer's server is not answering. Is tercet view still running?";

// { report, turns (up to the position), position, atEnd, live, address, first, showFrom, refresh }
const Run = createContext();

// The token leaves the address at once, so that no link holds it. A cookie would also go to the machine's other ports.
function keepToken() {
  if (location.protocol !== "http:") return "";
  if (GIVEN_TOKEN !== null) history.replaceState(null, "", location.pathname + location.hash);
  try {
    if (GIVEN_TOKEN) localStorage.setItem("token", GIVEN_TOKEN);
    return GIVEN_TOKEN || localStorage.getItem("token") || "";
  } catch {
    return GIVEN_TOKEN ?? ""; // the browser keeps nothing for this site
  }
}

const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function addressWith(changes) {
  const all = Object.entries({ ...readAddress(), call: null, ...changes });
  return `#${new URLSearchParams(all.filter(([, value]) => value != null && value !== ""))}`;
}

// Moves with the same `gesture`, such as typing or dragging, are one entry in the history.
function go(changes, gesture) {
  const continues = gesture && history.state?.gesture === gesture;
  history[continues ? "replaceState" : "pushState"]({ gesture }, "", addressWith(changes));
  dispatchEvent(new Event("hashchange"));
}

function useAddress() {
  const [address, setAddress] = useState(readAddress);
  useLayoutEffect(() => addEventListener("hashchange", () => setAddress(readAddress())), []);
  return address;
}

// An exported page has no anchors, so that nothing in it can be mistaken for a way out.
function Link({ to, children, ...rest }) {
  if (EMBEDDED) return html`<button type="button" data-link ...${rest} onClick=${() => go(to)}>${children}</button>`;
  return html`<a data-link href=${addressWith(to)} ...${rest}>${children}</a>`;
}

const runAddress = (run, tab) => `#${new URLSearchParams({ run, ...(tab && { tab }) })}`;
const route = (name, run, query = {}) => `api/${name}/${encodeURIComponent(run)}?${new URLSearchParams(query)}`;

async function request(url, order) {
  const options = { headers: { "X-Tercet-Token": TOKEN }, ...(order && { method: "POST", body: JSON.stringify(order) }) };
  let response, answer;
  try {
    response = await fetch(url, options);
    answer = response.status === 204 ? null : await response.json();
  } catch {
    throw new Error(response ? `The viewer's server failed (${response.status}).` : NO_ANSWER);
  }
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// A link cannot send the token, so its file is fetched.
async function download(event) {
  event.preventDefault();
  const { href, download } = event.currentTarget;
  const response = await fetch(href, { headers: { "X-Tercet-Token": TOKEN } }).catch(() => null);
  if (!response?.ok) return alert("The run could not be exported. Is the viewer's server still running?");
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download }).click();
}

// Calls `step` now, and again after the milliseconds that it gives, until `keys` change. Gives the present problem.
function usePolling(step, keys) {
  const [problem, setProblem] = useState("");
  useLayoutEffect(() => {
    let timer, active = true;
    async function turn() {
      let wait = 2000, failure = "";
      const watch = setTimeout(() => active && setProblem(NO_ANSWER), SLOW);
      try {
        wait = await step(() => active);
      } catch (error) {
        failure = error.message;
      }
      clearTimeout(watch);
      if (!active) return;
      setProblem(failure);
      if (wait) timer = setTimeout(turn, wait);
    }
    turn();
    return () => {
      active = false;
      clearTimeout(timer);
    };
  }, keys);
  return problem;
}

// The run at the address's position. A long chat arrives in parts, so the last view stays until the next has come.
function useRun(address, beforeUpdate) {
  const at = Math.max(Math.floor(Number(address.at)) || 0, 0) || null; // null follows the end
  const [loaded, setLoaded] = useState({ report: EMBEDDED, live: { flights: [] } });
  const [asked, setAsked] = useState();
  const kept = useRef({ first: null, at }).current;
  const { report, live } = loaded;
  const isWhole = report?.turns.length === report?.count;

  // The first turn drawn stays put while the run grows or is stepped through, and is chosen anew after a jump.
  const wanted = report ? Math.min(at ?? Infinity, report.count) : at;
  const jumped = kept.at !== at && (wanted < kept.first || wanted > kept.first + MOST_DRAWN / 4);
  if (report && (kept.first === null || jumped || wanted < kept.first)) kept.first = Math.max(wanted - WINDOW + 1, 1);
  kept.at = at;
  const isPart = !report || report.run.workflow === "chat";
  const range = { from: kept.first ? kept.first - 1 : -WINDOW, to: at ?? "" };
  const rangeKey = isPart ? `${range.from} ${range.to}` : "";

  const problem = usePolling(async (isActive) => {
    if (EMBEDDED) return 0;
    const since = kept.key === rangeKey ? kept.version : "";
    const answer = await request(route("runs", address.run, { ...range, since, after: kept.after ?? 0 }));
    if (answer && isActive()) {
      Object.assign(kept, { key: rangeKey, version: answer.version, status: answer.run?.status ?? kept.status });
      if (answer.run) {
        kept.texts = answer.texts = { ...kept.texts, ...answer.texts }; // each version of a file is sent once
        kept.after = Math.floor(answer.turns.at(-1)?.at ?? 0);
      }
      beforeUpdate();
      const { flights, failure, stopping, now } = answer;
      setLoaded((old) => ({ report: answer.run ? answer : old.report, live: { flights, failure, stopping, now } }));
    }
    return kept.status === "running" || Date.now() < asked?.at + 3000 ? 300 : 1000; // an action is about to show
  }, [rangeKey, asked]);
  if (!report) return { problem };

  const lastLoaded = report.turns.at(-1)?.number ?? 0;
  const isLoaded = isWhole || (wanted >= report.turns[0]?.number && wanted <= lastLoaded);
  const position = isLoaded ? wanted : lastLoaded;
  return {
    problem, report, address, position, wanted,
    turns: report.turns.filter((turn) => turn.number <= position),
    atEnd: position === report.count,
    first: isLoaded ? kept.first : 1,
    live: { ...live, flights: problem ? [] : live.flights.filter((flight) => !(flight.id in report.calls)) },
    showFrom(first) {
      kept.first = Math.max(first, 1);
      setAsked({});
    },
    refresh: () => setAsked({ at: Date.now() }),
  };
}

// Every call of the run with its prompt, fetched only when a view needs what `has` finds missing.
let fetchedCalls = {};
function useCalls(has) {
  const { report } = useContext(Run);
  const [, redraw] = useState();
  const known = EMBEDDED || (fetchedCalls.run === report.run.run && fetchedCalls.answer);
  const isEnough = Boolean(EMBEDDED || (known && has(known)));
  usePolling(async () => {
    if (isEnough) return 0;
    const { run } = report.run, { version } = report;
    const answer = await request(route("calls", run));
    fetchedCalls = { run, answer: { ...answer, version } };
    redraw({});
    return 0;
  }, [isEnough, report.version]);
  return known || null;
}
