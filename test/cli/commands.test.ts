import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, readSprint, runBatch, runSprint } from "harness-kit";
import { readStatus } from "harness-kit/observe";
import { mockClaude } from "harness-kit/testing";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { nextSteps } from "../../src/cli/next-steps.js";
import { batchOf } from "../batch/support.js";
import { brokenBeforeAnyAttempt, contentsOf, driftingBatch } from "../observe/support.js";
import { folderWith } from "./support.js";

const TASK = "Write a greeting to note.txt.\n\n## Criteria\n- It says hello\n";
// Forgets the greeting until it is told to be friendly.
const AGENT = `import { readFileSync, writeFileSync } from "node:fs";
writeFileSync("note.txt", readFileSync(0, "utf8").includes("Be friendly") ? "hello there" : "go away");
console.log("\\x1b[2JDone.");`;
const JUDGE = `import { readdirSync, readFileSync } from "node:fs";
const passes = readFileSync(0, "utf8").includes("hello there") && readdirSync(".").length === 0;
const item = { criterionId: "c1", evidence: "I read note.txt.", status: passes ? "pass" : "fail", fix: "Be friendly" };
console.log(JSON.stringify({ items: [item] }));`;
const FILES = { "task.md": TASK, "agent.mjs": AGENT, "judge.mjs": JUDGE };
const CHECKED = ["run", "task.md", "--agent", "node agent.mjs", "--check", "grep hello note.txt", "--no-judge"];
const eventually = (condition) => vi.waitUntil(condition, { timeout: 30_000, interval: 20 });

test("init writes a config that runs with no key and a test that passes, and never overwrites", async () => {
  const { cwd, cli, node, install } = folderWith();
  install();
  expect((await cli("init")).code).toBe(0);
  const [ran, tested] = await Promise.all([cli("run"), node("--test", "harness.config.test.mjs")]);
  expect(ran).toMatchObject({ code: 0, stdout: expect.stringContaining("| The shop is closed on Monday.") });
  expect(tested).toMatchObject({ code: 0, stdout: expect.stringContaining("pass 3") });

  writeFileSync(join(cwd, "harness.config.ts"), "mine");
  expect((await cli("init")).code).toBe(2);
  expect(readFileSync(join(cwd, "harness.config.ts"), "utf8")).toBe("mine");
});

describe("run task.md", () => {
  test("with an agent and a judge command, the judge sees the agent's files and nothing else", async () => {
    const { cli } = folderWith(FILES);
    const { code, stdout } = await cli("run", "--agent", "node agent.mjs", "--judge", "node judge.mjs");
    expect(stdout).toMatch(/Judge: node judge\.mjs.*Attempt 1\/3: 0\/1.*Attempt 2\/3: 1\/1.*\| \\u001b\[2JDone/s);
    expect(code).toBe(0);
  });

  test("with Claude, both roles call it, and --json prints nothing but JSON", async () => {
    const claude = await mockClaude([
      { toolCalls: [{ name: "write", input: { file_path: "note.txt", content: "hello there" } }] },
      "Written.",
      { json: { items: [{ criterionId: "c1", evidence: "It does.", quotes: ["hello there"], status: "pass" }] } },
    ]);
    onTestFinished(() => claude.close());
    const { cli } = folderWith(FILES, { ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: claude.url });
    const { code, stdout } = await cli("run", "task.md", "--json");
    const status = JSON.parse(stdout);
    expect([code, status.status]).toEqual([0, "passed"]);
    expect(status.usageByStep.review.costUsd).toBeGreaterThan(0);
  });

  test("an agent gets the user's environment, and a key only when it is named", async () => {
    const { cli, cwd } = folderWith(FILES, { EDITOR: "ed", ANTHROPIC_API_KEY: "dummy-a", OTHER_TOKEN: "dummy-b" });
    const roles = ["--agent", "env > env.txt", "--check", "true", "--no-judge", "--pass-env", "OTHER_TOKEN"];
    expect((await cli("run", "task.md", ...roles)).code).toBe(0);
    const seen = readFileSync(join(cwd, "work/task/output/env.txt"), "utf8");
    expect(seen.match(/^(EDITOR|\w+_KEY|\w+_TOKEN)=(ed|dummy-.)$/gm).sort()).toEqual([
      "EDITOR=ed",
      "OTHER_TOKEN=dummy-b",
    ]);
  });

  test("a missing key is one line, before the agent runs", async () => {
    const { cwd, cli } = folderWith(FILES);
    const { code, stdout, stderr } = await cli("run", "task.md", "--agent", "node agent.mjs");
    expect([code, stdout]).toEqual([2, ""]);
    expect(stderr).toMatch(/^harness-kit: Set ANTHROPIC_API_KEY .*--judge.*\n$/);
    expect(existsSync(join(cwd, "work"))).toBe(false);
  });

  test("a failed check keeps the judge from passing the work, and the way on is given", async () => {
    const { cli } = folderWith(FILES);
    const roles = ["--agent", "echo hello there", "--judge", "node judge.mjs", "--check", "exit 1"];
    const { code, stdout } = await cli("run", "--max-attempts", "1", ...roles);
    expect(code).toBe(1);
    expect(stdout).toContain(
      "run --agent 'echo hello there' --judge 'node judge.mjs' --check 'exit 1' --max-attempts 3\n",
    );
  });

  test("a command that holds a key is not written to the work directory", async () => {
    const { cwd, cli } = folderWith(FILES);
    await cli("run", "--agent", "MY_TOKEN=0123456789abcdefghij true", "--check", "true", "--no-judge");
    const written = contentsOf(join(cwd, "work")).map(([, content]) => Buffer.from(content || "", "base64"));
    expect(written.join()).toContain("passed");
    expect(written.join()).not.toContain("0123456789abcdefghij");
  });

  test("a person's guidance reaches the agent, and an old pass does not stand for a new check", async () => {
    const { cwd, cli } = folderWith(FILES);
    const command = [...CHECKED, "--ask", "--max-attempts", "1"];
    expect((await cli(...command)).code).toBe(3);
    const status = await cli("status", "work/task");
    expect(status).toMatchObject({ code: 0, stdout: expect.stringMatching(/^PAUSED.*answer work\/task accept/s) });
    const answered = await cli("answer", "work/task", "retry", "--note", "Be friendly", "--by", "on-call");
    expect(answered.stdout).toContain("harness-kit run task.md --agent 'node agent.mjs' --check 'grep hello note.txt'");
    expect((await cli(...command)).code).toBe(0);
    expect(await readSprint(join(cwd, "work/task"))).toMatchObject({ attempts: 2, answer: { by: "on-call" } });
    const changed = await cli(...command, "--check", "exit 1");
    expect(changed).toMatchObject({ code: 2, stderr: expect.stringContaining("--dir") });
  });
});

describe.skipIf(process.platform === "win32")("Ctrl-C", () => {
  // It imports the package without having it installed: the command lends its own.
  const config = (body) => `import { existsSync, writeFileSync } from "node:fs";
import { check } from "harness-kit";
export default {
  contract: { objective: "Wait", criteria: [{ id: "a", description: "a" }] },
  generator: { generate: async () => {
    if (existsSync("begun")) return { output: "Done" as string };
    writeFileSync("begun", "");
    await new Promise(() => setInterval(() => {}, 1000));
  } },
  evaluator: check(() => true),
  ${body}
};`;

  test("pauses, and prints the command that goes on", async () => {
    const { cwd, cli } = folderWith({ "job.ts": config("") });
    const running = cli("run", "job.ts");
    await eventually(() => existsSync(join(cwd, "begun")));
    running.child.kill("SIGINT");
    expect(await running).toMatchObject({
      code: 3,
      stdout: expect.stringContaining("To go on:\n  harness-kit run job.ts"),
    });
    expect((await cli("run", "job.ts")).code).toBe(0);
  });

  test("a second one exits at once, and status still knows the way on", async () => {
    const stuck = "workspace: { snapshot: () => new Promise(() => setInterval(() => {}, 1000)), restore() {} },";
    const { cli } = folderWith({ "job.ts": config(stuck), begun: "" });
    const running = cli("run", "job.ts");
    await eventually(() => running.printed.stdout.includes("generating"));
    const presses = setInterval(() => running.child.kill("SIGINT"), 150);
    expect((await running.finally(() => clearInterval(presses))).code).toBe(130);
    expect(JSON.parse((await cli("status", "work/job", "--json")).stdout)).toMatchObject({
      status: "interrupted",
      next: [{ command: "harness-kit run job.ts" }, {}],
    });
  });
});

test("answer finds an item of a batch by its id, and report writes a file", async () => {
  const { cwd, cli } = folderWith();
  await driftingBatch(join(cwd, "calls"), 5);
  expect((await cli("answer", "calls", "accept", "--item", "call-3")).stderr).toMatch(/No item "call-3" is waiting/);
  expect((await cli("answer", "calls", "accept", "--item", "call-4")).code).toBe(0);
  expect((await cli("report", "calls", "--out", "calls.html")).code).toBe(0);
  expect(readFileSync(join(cwd, "calls.html"), "utf8")).toContain("4 passed, 1 accepted");
});

test("an item that broke before any attempt takes a person's data, by the command that status prints", async () => {
  const { cwd, cli } = folderWith({ FILE: '{ "total": 12 }\n' });
  const runAll = () => runBatch(["a"], { root: join(cwd, "sums"), id: String, sprint: brokenBeforeAnyAttempt });
  await runAll();
  const [edit] = JSON.parse((await cli("status", "sums", "--json")).stdout).next;
  expect(edit.command).toBe("harness-kit answer sums edit --output FILE --item=a");
  expect(await cli(...edit.command.split(" ").slice(1))).toMatchObject({ code: 0, stderr: "" });
  expect((await runAll()).counts).toMatchObject({ passed: 1 });
});

test("a refusal names the flag that stands for the library's option", async () => {
  const { cwd, cli } = folderWith({ "task.md": TASK });
  const contract = { objective: "Another job", criteria: [{ id: "a", description: "a" }] };
  const roles = { generator: { generate: async () => ({ output: "" }) }, evaluator: check(() => false) };
  await runSprint({ workDir: join(cwd, "work/task"), contract, ...roles, limits: { maxAttempts: 1 } });
  const roleFlags = ["--agent", "true", "--check", "true", "--no-judge"];
  expect((await cli("run", ...roleFlags)).stderr).toContain("Here, workDir is --dir.");
  expect((await cli("answer", "work/task", "accept")).stderr).toContain("only a run with --ask");
  expect((await cli("project", "site", ...roleFlags)).stderr).toContain("needs --brief");
});

test("a config for another command is refused with that command", async () => {
  const { cli } = folderWith({ "calls.mjs": "export default { items: [], id: String, sprint: () => ({}) };" });
  expect(await cli("run", "calls.mjs")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("harness-kit batch calls.mjs"),
  });
});

test("an item whose id cannot be pasted is answered by its directory", async () => {
  const { root, run, outcomes } = batchOf({ work: () => "bad", options: () => ({ onExhausted: "ask" }) });
  await run(["call\u001b1"]);
  const [accept] = nextSteps(await readStatus(root), undefined);
  expect(accept.command).toContain(`harness-kit answer ${outcomes[0].workDir} accept`);
});

test("project plans and builds with an agent command, and answer finds the feature that waits", async () => {
  const agent = `import { readFileSync, writeFileSync } from "node:fs";
const task = readFileSync(0, "utf8");
if (task.includes("Be friendly")) writeFileSync("note.txt", "hello there");
console.log(JSON.stringify({ features: [{ category: "text", description: "It greets", steps: ["Read it"] }], done: true }));`;
  const { cli } = folderWith({ "agent.mjs": agent });
  const command = ["project", "site", "--brief", "A greeting", ...CHECKED.slice(2), "--ask", "--max-attempts", "1"];
  expect(await cli(...command)).toMatchObject({ code: 3, stdout: expect.stringContaining("answer site accept") });
  expect((await cli("answer", "site", "retry", "--note", "Be friendly")).stdout).toContain(
    "harness-kit project site --brief",
  );
  expect(await cli(...command)).toMatchObject({ code: 0, stdout: expect.stringContaining("Project passed") });
});

test.each([
  [["run", "--max-cost", "lots"], /Use a number above 0/],
  [["run", "--agent", "x", "--check", " ", "--no-judge"], /It is empty/],
  [["run", "--agent", "x", "--no-judge"], /--no-judge needs --check/],
  [
    ["run", "--agent", "x", "--no-judge", "--check", "node judge.mjs"],
    /To run yours, use --check 'node \/.*judge\.mjs'/,
  ],
  [["run", "broken.mjs"], /broken\.mjs could not be loaded: Oh no/],
  [["run", "broken.mjs", "--judge-model", "x"], /--judge-model does not go with a config/],
  [["report", "nowhere"], /There is no directory/],
])("%j is misuse, and writes nothing", async (args, message) => {
  const { cwd, cli } = folderWith({ ...FILES, "broken.mjs": 'throw new Error("Oh no");' });
  const before = readdirSync(cwd);
  expect(await cli(...args)).toMatchObject({ code: 2, stderr: expect.stringMatching(message) });
  expect(readdirSync(cwd)).toEqual(before);
});

test("every --check must pass, whichever comes last, and each gets the output", async () => {
  const { cli } = folderWith({ "task.md": "# Greet\n\n## Criteria\n- Says hello\n" });
  const run = (dir, ...checks) =>
    cli("run", "--dir", dir, "--agent", "echo hello there", "--no-judge", ...checks.flatMap((c) => ["--check", c]));
  expect((await run("first-fails", "grep -q goodbye", "grep -q hello")).code).toBe(1);
  expect((await run("both-pass", "grep -q there", "grep -q hello")).code).toBe(0);
});
