// The conversation: one card for each turn, with its calls, changes and citations.

const CHOSEN_BY = {
  auto: "chosen by the selector model",
  fallback: "next in order, as the selector gave no valid name",
  round_robin: "next in order",
  random: "drawn at random",
  manual: "chosen by a person",
  callable: "chosen by the team's function",
  only_eligible: "the only one allowed to speak",
  first_speaker: "the first speaker",
  person: "asked before the chat stopped",
};

// A stored prompt names runs of messages in the agent's prompt before it, and paragraphs of that one's last message.
function promptOf(report, call) {
  const lineage = [];
  for (let at = call; at; at = report.calls[at.base]) lineage.push(at);
  return lineage.reduceRight((earlier, { prompt }) => prompt.flatMap(([role, content, tool]) => {
    if (typeof role === "number") return earlier.slice(role, content);
    if (typeof content === "string") return [[role, content, tool]];
    const known = earlier.at(-1)[1].split("\n\n");
    return [[role, content.map((each) => (typeof each === "number" ? known[each] : each)).join("\n\n"), tool]];
  }), []);
}

function callView(report, call) {
  const about = call.estimated ? "about " : "";
  const facts = `${about}${number(call.input_tokens)} in · ${number(call.output_tokens)} out · ${call.seconds.toFixed(1)} s`;
  return lazy(".call", `Call by ${call.agent} · ${facts}`, () => [
    h("p.faint", null, `${call.model} · finish: ${call.finish}`),
    [...promptOf(report, call), ["reply", call.reply, call.tool_calls && JSON.stringify(call.tool_calls)]]
      .map(([role, content, tool]) => [h("h4", null, role), h("pre.plain", null, content, tool || null)]),
  ]);
}

function changeView(file) {
  if (file.html === null) return empty("Removed.");
  if (!file.diff) return rendered("pre", file.html);
  const kinds = { "+": "added", "-": "removed", "@": "faint" };
  return h("pre.diff", null, file.diff.map((line) => h(`span.${kinds[line[0]] || "same"}`, null, line)));
}

const checksView = (checks) =>
  table(["Result", "Check", "Kind"], checks.map((check) =>
    [badge(check.status), [h("code", null, check.name), check.detail ? h("pre.plain", null, check.detail) : null], check.kind]));

const sourceView = (source) =>
  [h("h3", null, `[${source.id}] ${source.title}`), h("p.faint", null, source.location), h("pre.plain", null, source.text)];

function linkCitations(body, sources) {
  const walker = document.createTreeWalker(body, NodeFilter.SHOW_TEXT), texts = [];
  while (walker.nextNode()) if (!walker.currentNode.parentElement.closest("code")) texts.push(walker.currentNode);
  for (const text of texts) {
    text.replaceWith(...text.data.split(/(\[\d+\])/).map((part) => {
      const source = sources.find((each) => `[${each.id}]` === part);
      return source ? h("button.citation", { onclick: () => openSource(source), "aria-label": `Source ${source.id}` }, source.id) : part;
    }));
  }
}

function openSource(source) {
  const dialog = h("dialog", { onclose: () => dialog.remove() },
    h("button.close", { onclick: () => dialog.close() }, "Close"), sourceView(source));
  document.body.append(dialog);
  dialog.showModal();
}

const phaseOf = (turn) => turn.phase + (turn.round ? ` · round ${turn.round}` : "");
const initials = (name) => name.replace("#", "").split(/\s+/).slice(0, 2).map((word) => [...word][0]).join("").toUpperCase();

function turnView(report, turn, previous) {
  const body = rendered(".body", turn.html);
  if (turn.phase === "solve") linkCitations(body, report.sources || []);
  const aside = turn.to ? `to ${turn.to}` : CHOSEN_BY[turn.chosen_by] || turn.input;
  return h("li", null,
    (!previous || phaseOf(previous) !== phaseOf(turn)) && h("h2.phase", null, phaseOf(turn)),
    h("article.turn", { style: colour(turn.agent) },
      h("span.avatar", { "aria-hidden": "true" }, initials(turn.agent)),
      h(".card", null,
        h("header", null, h("strong", null, turn.agent), aside ? h("span.faint", null, aside) : null,
          badge(turn.status || turn.report?.verdict || (turn.fresh && "fresh attempt"))),
        (turn.tool_uses || []).map((use) =>
          lazy(".tool", `Tool ${use.name}(${shorten(JSON.stringify(use.args), 80)})`, () => h("pre.plain", null, use.result))),
        body,
        turn.refused ? h("p.notice", null, `Not used: ${turn.refused}`) : null,
        turn.report ? lazy(".checks", plural(turn.report.checks.length, "check"), () => checksView(turn.report.checks)) : null,
        Object.entries(turn.files).slice(0, 50).map(([name, file]) =>
          lazy(".change", `${file.html === null ? "Removed" : file.diff ? "Changed" : "Wrote"} ${name}`, () => changeView(file))),
        turn.calls.map((id) => callView(report, report.calls[id])))));
}

// Keeps the cards that have not changed, so that a live update closes nothing that the reader has opened.
function updateDialogue(list, report) {
  report.turns.forEach((turn, index) => {
    const key = `${turn.agent} ${turn.text} ${turn.calls} ${Object.keys(turn.files)} ${turn.round}`, old = list.children[index];
    if (old?.turnKey === key) return;
    const card = turnView(report, turn, report.turns[index - 1]);
    card.turnKey = key;
    old ? old.replaceWith(card) : list.append(card);
  });
  while (list.children.length > report.turns.length) list.lastChild.remove();
}
