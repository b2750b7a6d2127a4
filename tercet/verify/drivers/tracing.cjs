// Starts in every Node process of the project, and reports which of the changed lines ran, from V8's own counts.
"use strict";
const fs = require("fs");
const path = require("path");
const { pathToFileURL } = require("url");

const { TERCET_SETTINGS, TERCET_EVENTS } = process.env;
const append = fs.appendFileSync;
const tell = (event) => append(TERCET_EVENTS, JSON.stringify(event) + "\n");

function report(session, sources) {
  session.post("Profiler.takePreciseCoverage", (error, counts) => {
    for (const script of error ? [] : counts.result) {
      const source = sources.find((each) => [each.path, pathToFileURL(each.path).href].includes(script.url));
      // A runner that compiles the file first reports places in another text.
      if (!source || Math.abs(script.functions[0].ranges[0].endOffset - source.text.length) > 1) continue;
      tell({ measured: source.name });
      for (const label of reached(source, script.functions.slice(1))) tell({ reached: label });
    }
  });
}

// Loading a file runs its top level, so that counts only if no changed line is inside a function.
function reached(source, functions) {
  const ranges = functions.flatMap((each) => each.ranges);
  const width = (range) => range.endOffset - range.startOffset;
  const inside = [];
  let start = 0;
  source.text.split("\n").forEach((line, index) => {
    const label = source.lines[index + 1];
    const first = start + line.search(/\S/);
    const end = start + line.length;
    start = end + 1;
    if (!label) return;
    const around = ranges.filter((range) => range.startOffset <= first && first < range.endOffset);
    const opened = functions.map((each) => each.ranges[0]).find((r) => first <= r.startOffset && r.startOffset < end);
    const range = around.sort((a, b) => width(a) - width(b))[0] ?? opened;
    if (range) inside.push({ label, ran: range.count > 0 });
  });
  return new Set(inside.length ? inside.filter((each) => each.ran).map((each) => each.label) : Object.values(source.lines));
}

function start() {
  const { folder, watch } = JSON.parse(fs.readFileSync(TERCET_SETTINGS, "utf8"));
  const names = Object.keys(watch).filter((name) => fs.existsSync(path.join(folder, name)));
  const scripts = names.filter((name) => Object.keys(watch[name]).length);
  const data = names.filter((name) => !scripts.includes(name));
  if (data.length) {
    const read = fs.readFileSync;
    fs.readFileSync = function (file, ...rest) {
      const name = typeof file === "string" && data.find((each) => path.join(folder, each) === path.resolve(file));
      if (name) tell({ reached: name });
      return read.call(this, file, ...rest);
    };
  }
  // Taking the counts would reset them for a project that measures its own coverage.
  if (!scripts.length || process.env.NODE_V8_COVERAGE) return;
  const sources = scripts.map((name) => {
    const file = path.join(folder, name);
    return { name, path: file, text: fs.readFileSync(file, "utf8"), lines: watch[name] };
  });
  const session = new (require("inspector").Session)();
  try {
    session.connect();
  } catch {
    return; // the parent process of `node --test` has no inspector, and runs no test itself
  }
  session.post("Profiler.enable");
  session.post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  process.on("exit", () => report(session, sources));
  if (process.env.TERCET_SERVING) process.on("SIGTERM", () => process.exit());
}

if (TERCET_SETTINGS && fs.existsSync(TERCET_SETTINGS)) start();
