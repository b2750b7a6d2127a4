// Starts in every Node process of a run of tests. In Jest, Vitest and Mocha it reports the tests one by one,
// whatever script started them.
"use strict";
const fs = require("fs");
const os = require("os");
const path = require("path");
const EventEmitter = require("events");

const { TERCET_SETTINGS, TERCET_EVENTS } = process.env;
const append = fs.appendFileSync;
const tell = (event) => append(TERCET_EVENTS, JSON.stringify(event) + "\n");
const STATES = { passed: "passed", failed: "failed" };

function explanation(text) {
  const lines = String(text).replace(/\x1b\[[\d;]*m/g, "").split("\n");
  return lines.filter((line) => !/^\s*(at .*(node_modules|node:|<anonymous>\)).*)?$/.test(line)).join("\n").slice(0, 900);
}

// Jest and Vitest write the same JSON.
function readAtExit(folder, options) {
  const report = path.join(os.tmpdir(), `report-${process.pid}.json`);
  process.argv.splice(process.argv.includes("--") ? process.argv.indexOf("--") : Infinity, 0, ...options(report));
  tell({ unwatched: true }); // both compile the code, so only the programs that their tests start can be watched
  process.on("exit", () => {
    if (!fs.existsSync(report)) return;
    for (const suite of JSON.parse(fs.readFileSync(report, "utf8")).testResults) {
      const file = path.relative(folder, suite.name);
      for (const test of suite.assertionResults) {
        const title = [...test.ancestorTitles, test.title].filter(Boolean).join(" > ");
        const detail = explanation((test.failureMessages ?? []).join("\n"));
        tell({ test: `${file}::${title}`, state: STATES[test.status] ?? "skipped", file, detail });
      }
      if (suite.status === "failed" && !suite.assertionResults.some((test) => test.status === "failed")) {
        tell({ test: file, state: "failed", file, detail: explanation(suite.message), is_error: true });
      }
    }
  });
}

// Mocha takes one reporter only, and the project may have chosen it.
function hearMocha(folder) {
  const states = { pass: "passed", fail: "failed", pending: "skipped" };
  const emit = EventEmitter.prototype.emit;
  EventEmitter.prototype.emit = function (event, ...given) {
    const [test, error] = given;
    if (Object.hasOwn(states, event) && this.suite && test?.titlePath) {
      const file = path.relative(folder, test.file ?? test.parent.file ?? folder);
      const detail = event === "fail" ? explanation(error.stack ?? error) : "";
      const title = test.titlePath().join(" > ");
      tell({ test: `${file}::${title}`, state: states[event], file, detail, is_error: test.type === "hook" });
    }
    return emit.call(this, event, ...given);
  };
}

function start() {
  const { folder, test_files: files } = JSON.parse(fs.readFileSync(TERCET_SETTINGS, "utf8"));
  if (!files) return;
  const script = fs.realpathSync(process.argv[1]);
  if (/\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/.test(script)) {
    readAtExit(folder, (report) => ["--json", `--outputFile=${report}`]);
  } else if (/\/vitest\/vitest\.mjs$/.test(script)) {
    readAtExit(folder, (report) => ["--reporter=default", "--reporter=json", `--outputFile.json=${report}`]);
  } else if (/\/mocha\/(bin\/_?mocha(\.js)?|lib\/cli\/cli\.c?js)$/.test(script)) {
    hearMocha(folder);
  } else {
    if (files.includes(path.relative(folder, script))) tell({ script: path.relative(folder, script) });
    return;
  }
  process.env.TERCET_INSIDE_TEST = script.includes("/mocha/") ? "" : "1"; // Mocha may start itself again
}

const isScript = process.argv[1] && fs.existsSync(process.argv[1]);
if (isScript && TERCET_SETTINGS && fs.existsSync(TERCET_SETTINGS) && !process.env.TERCET_INSIDE_TEST) start();
