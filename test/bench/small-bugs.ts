// `fix --model` on HumanEvalFix's JavaScript bugs. It saves each result, and resumes when stopped.
// npx tsx test/bench/small-bugs.ts --data humanevalpack.jsonl --model local:MODEL.gguf [--from N] [--rows N] [--dir DIR]
import { execFileSync, spawnSync } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";

const { values: flags } = parseArgs({
  options: {
    data: { type: "string" },
    model: { type: "string" },
    from: { type: "string", default: "0" },
    rows: { type: "string", default: "30" },
    dir: { type: "string", default: "work/bench-small-bugs" },
    cli: { type: "string", default: join(import.meta.dirname, "../../dist/cli.js") },
  },
});
if (!flags.data || !flags.model) {
  console.log("Skipped: it needs --data and --model. See docs/performance.md.");
  process.exit(0);
}

const linesOf = (path) =>
  (existsSync(path) ? readFileSync(path, "utf8").trim().split("\n") : []).map((line) => JSON.parse(line));
const bugs = linesOf(flags.data)
  .filter((_, index) => index % 2 === 0 && index >= Number(flags.from))
  .slice(0, Number(flags.rows));
const saved = join(flags.dir, "results.jsonl");

/** The data set's tests use console.assert, which fails no process. */
function testOf({ entry_point: name, test }, names) {
  const body = test.replaceAll("console.assert(", "assert(").trim();
  return `const assert = require("node:assert");\nconst { test } = require("node:test");\nconst { ${names} } = require("../index.js");\n\ntest("${name}", () => {\n${body}\n});\n`;
}

function run(bug) {
  const dir = resolve(flags.dir, bug.task_id.replace("/", "-"));
  const code = bug.prompt + bug.buggy_solution;
  const names = [...code.matchAll(/^(?:const|function) (\w+)/gm)].map(([, name]) => name).join(", ");
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(join(dir, "test"), { recursive: true });
  writeFileSync(join(dir, "index.js"), `${code.trim()}\n\nmodule.exports = { ${names} };\n`);
  writeFileSync(join(dir, "test/index.test.js"), testOf(bug, names));
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", ...args], { cwd: dir });
  git("init", "-q");
  git("add", "-A");
  git("commit", "-qm", "Start");

  const began = performance.now();
  const fix = ["fix", `${bug.entry_point} gives wrong results`, "--check", "node --test test/index.test.js"];
  const rest = ["--model", flags.model, "--no-judge", "--check-minutes", "0.1", "--json"];
  const { stdout } = spawnSync(process.execPath, [flags.cli, ...fix, ...rest], { cwd: dir, encoding: "utf8" });
  const { status, branch, attempts } = JSON.parse(stdout || "{}");
  // A pass is false if the branch's code fails the data set's own tests.
  if (branch) git("checkout", "-q", branch, "--", "index.js");
  const isRight = spawnSync(process.execPath, ["test/index.test.js"], { cwd: dir, timeout: 10_000 }).status === 0;
  return { id: bug.task_id, status, attempts, isRight, seconds: Math.round((performance.now() - began) / 1000) };
}

for (const bug of bugs.filter(({ task_id }) => !linesOf(saved).some(({ id }) => id === task_id))) {
  const result = JSON.stringify(run(bug));
  appendFileSync(saved, `${result}\n`);
  console.log(result);
}
const results = linesOf(saved);
const passed = results.filter(({ status }) => status === "passed");
console.log(
  `${passed.length} of ${results.length} passed, ${passed.filter(({ isRight }) => !isRight).length} of them falsely`,
);
