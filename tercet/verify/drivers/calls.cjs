// Loads a project's files under Node, and runs the task's call examples.
"use strict";
const fs = require("fs");
const path = require("path");
const { createRequire } = require("module");
const { pathToFileURL } = require("url");

const { files, names, examples, calls = [] } = JSON.parse(fs.readFileSync(process.env.TERCET_SETTINGS, "utf8"));

// A script that exports nothing still defines its functions.
function unexported(file, name) {
  const text = fs.readFileSync(file, "utf8").replace(/^#!.*/, "");
  const module = { exports: {} };
  const body = `${text}\n;return typeof ${name} === "undefined" ? undefined : ${name}`;
  try {
    return new Function("require", "module", "exports", "__dirname", body)(createRequire(file), module, module.exports, path.dirname(file));
  } catch {
    return undefined;
  }
}

async function main() {
  const found = {};
  for (const file of files.map((name) => path.resolve(name))) {
    const module = await import(pathToFileURL(file));
    for (const name of names) {
      const whole = module.default?.name === name ? module.default : undefined;
      found[name] ??= module[name] ?? module.default?.[name] ?? whole ?? unexported(file, name);
    }
  }
  const compare = (0, eval)(fs.readFileSync(path.join(__dirname, "compare.js"), "utf8"));
  for (const event of await compare(found, examples, calls)) {
    fs.appendFileSync(process.env.TERCET_EVENTS, JSON.stringify(event) + "\n");
  }
  process.exit(0);
}

main();
