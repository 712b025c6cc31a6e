import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { check } from "harness-kit";
import { claudeCode, codex, opencode } from "harness-kit/agents";
import { progress } from "harness-kit/observe";
import { afterEach, expect, test, vi } from "vitest";
import { folderWith } from "../cli/support.js";
import { write } from "../project/support.js";
import { tempDir } from "../support/temp.js";
import { init, sprint, standIn, success, toolCall, usageLimit } from "./support.js";

afterEach(() => void vi.unstubAllEnvs());

const ask = (agent) => agent.asModel()({ prompt: "Judge it", signal: new AbortController().signal });

test("an agent's account of its work is kept from the evaluator", async () => {
  const { program } = standIn([{ prints: [init(), success("I did splendidly.")], ends: "touch a.txt" }]);
  const { output, workDir } = await sprint(claudeCode({ program }));
  expect(output).toBe("The work is in the files.");
  expect(readFileSync(join(workDir, "plan.md"), "utf8")).toContain("splendidly");
});

test.each([claudeCode, codex, opencode])(
  "a run with no result is not finished work, whatever its exit code",
  async (preset) => {
    const { program } = standIn([
      { prints: 'Warning\nnull\n7\n{"type":"new"}\n{"type":"assistant"}', ends: "echo Oops >&2" },
    ]);
    const { status, error } = await sprint(preset({ program }));
    expect([status, error.message]).toEqual(["paused", expect.stringMatching(/code 0 with no result.\nOops/)]);
  },
);

test("a cap stops the program, a higher one resumes its session, and the next attempt starts fresh", async () => {
  const { program, given } = standIn([
    { prints: [init("first"), toolCall("a"), toolCall("b")], ends: "sleep 600" },
    { prints: [init("first"), toolCall("c"), success()] },
    { prints: [init("second"), success()] },
  ]);
  const verdicts = [false, true];
  const options = { workDir: tempDir(), evaluator: check(() => verdicts.shift()) };
  const capped = await sprint(claudeCode({ program }), { ...options, limits: { maxCostUsd: 0.7 } });
  expect(capped).toMatchObject({ reason: "max-cost", usage: { costUsd: 0.8 } });
  expect(await sprint(claudeCode({ program }), options)).toMatchObject({ attempts: 2, usage: { costUsd: 1.8 } });
  expect([0, 1, 2].map((run) => /--resume (\w+)/.exec(given(run, "args"))?.[1])).toEqual([
    undefined,
    "first",
    undefined,
  ]);
});

test("work whose last request reaches the cap is still reviewed", async () => {
  const { program } = standIn([{ prints: [init(), success("Done.", 9)], ends: "sleep 600" }]);
  expect(await sprint(claudeCode({ program }), { limits: { maxCostUsd: 1 } })).toMatchObject({ status: "passed" });
});

test("a session that the program has lost is replaced, using no retry", async () => {
  const { program, given } = standIn([
    { prints: [init("gone")] },
    { prints: "", ends: "exit 1" },
    { prints: [init(), success()] },
  ]);
  expect(await sprint(claudeCode({ program }), { retry: { retries: 1, minTimeoutMs: 0 } })).toMatchObject({
    status: "passed",
  });
  expect([1, 2].map((run) => given(run, "args").includes("--resume gone"))).toEqual([true, false]);
});

test("a usage limit is waited out with a countdown, and the session goes on from its checkpoint", async () => {
  const ends = `echo '{"completed":["the salutation"]}' > "$HARNESS_KIT_CHECKPOINT"`;
  const { program, given } = standIn([
    { prints: [init(), ...usageLimit(1500)], ends },
    { prints: [init(), success()] },
  ]);
  let shown = "";
  const onEvent = progress({ live: true, stream: { write: (text) => (shown += text) } });
  const result = await sprint(claudeCode({ program }), { onEvent, retry: { retries: 1, minTimeoutMs: 0 } });
  expect(result).toMatchObject({ status: "passed", attempts: 1 });
  expect(shown).toMatch(/Waiting .*5-hour limit.*waiting for a limit to end, 0:00:0\d left/s);
  expect(given(1, "args")).toContain("--resume one");
  expect(given(1, "prompt")).toMatch(/the salutation.*was interrupted/s);
});

test("Codex is stopped at a cap by its log, and a resumed thread's total is not counted twice", async () => {
  const id = "01a2b134-c3fa-7ff1-947f-ceae01c7d6c2";
  const started = { type: "thread.started", thread_id: id };
  const { program, dir } = standIn([
    { prints: [started], ends: "mkdir .git; sleep 600" },
    { prints: [started, { type: "turn.completed", usage: { input_tokens: 3e6 } }] },
  ]);
  const log = [
    { type: "turn_context", payload: { model: "ours" } },
    { type: "response_item", payload: { type: "function_call" } },
    { type: "event_msg", payload: { type: "token_count", info: { total_token_usage: { input_tokens: 2e6 } } } },
  ];
  mkdirSync(join(dir, "sessions/2026/12/26"), { recursive: true });
  writeFileSync(
    join(dir, `sessions/2026/12/26/rollout-${id}.jsonl`),
    log.map((line) => `${JSON.stringify(line)}\n`).join(""),
  );
  const generator = codex({ program, env: { CODEX_HOME: dir }, prices: { ours: { input: 1, output: 1 } } });
  const workDir = tempDir();
  expect(await sprint(generator, { workDir, limits: { maxCostUsd: 1 } })).toMatchObject({ reason: "max-cost" });
  expect(await sprint(generator, { workDir })).toMatchObject({ output: "", usage: { costUsd: 3 } });
});

test.each([
  [claudeCode, ["ANTHROPIC_TEST_KEY", "HTTPS_PROXY"]],
  [codex, ["GATEWAY_TEST_KEY", "HTTPS_PROXY", "OPENAI_TEST_KEY"]],
])("a program gets its own keys and gateway, and no others", async (preset, expected) => {
  for (const name of Object.keys(process.env)) if (name !== "PATH") vi.stubEnv(name, undefined);
  for (const name of ["ANTHROPIC", "OPENAI", "GATEWAY", "AWS"]) vi.stubEnv(`${name}_TEST_KEY`, "dummy");
  vi.stubEnv("HTTPS_PROXY", "dummy");
  const { program, dir, given } = standIn([{ prints: "" }]);
  writeFileSync(join(dir, "config.toml"), 'env_key = "GATEWAY_TEST_KEY"');
  await sprint(preset({ program, env: { CODEX_HOME: dir } }));
  expect(
    given(0, "env")
      .match(/^\w+(?==dummy)/gm)
      .sort(),
  ).toEqual(expected);
});

const GLOBAL = ".config/opencode/opencode.jsonc";
const RECENT = { ".local/state/opencode/model.json": '{"recent":[{"providerID":"amazon-bedrock","modelID":"m"}]}' };

test.each([
  ["nothing", {}, {}, { disabled_providers: ["opencode"] }, false],
  [
    "to turn one off",
    { [GLOBAL]: '{"disabled_providers":["xai"]}' },
    {},
    { disabled_providers: ["xai", "opencode"] },
    false,
  ],
  ["a model as an option", RECENT, { model: "opencode/free" }, {}, false],
  ["a model as an argument", {}, { args: ["-m", "amazon-bedrock/m"] }, {}, true],
  [
    "a model in their settings",
    { ...RECENT, [GLOBAL]: '// Mine\n{"model":"opencode/free"}' },
    {},
    { model: "opencode/free" },
    false,
  ],
  [
    "a model in the repository",
    { "out/opencode.json": '{"model":"amazon-bedrock/m"}' },
    {},
    { model: "amazon-bedrock/m" },
    false,
  ],
  [
    "a secret for a model",
    { "out/opencode.json": '{"model":"{env:AWS_SECRET_ACCESS_KEY}"}' },
    {},
    { disabled_providers: ["opencode"] },
    false,
  ],
  ["a model in opencode itself", RECENT, {}, { model: "amazon-bedrock/m" }, true],
  ["to log in to opencode's provider", { ".local/share/opencode/auth.json": '{"opencode":{}}' }, {}, {}, false],
])(
  "opencode cannot fall back on another provider when the user chose %s",
  async (_, files, options, config, hasCloud) => {
    const home = tempDir();
    for (const name of Object.keys(process.env)) if (/^(XDG|OPENCODE)_/.test(name)) vi.stubEnv(name, undefined);
    vi.stubEnv("HOME", home);
    vi.stubEnv("AWS_SECRET_ACCESS_KEY", "dummy");
    for (const [path, text] of Object.entries(files)) write(home, path, text);
    const { program, given } = standIn([{ prints: "" }]);
    await sprint(opencode({ program, ...options }), { outputDir: join(home, "out") });
    const { experimental: _own, ...set } = JSON.parse(/^OPENCODE_CONFIG_CONTENT=(.*)/m.exec(given(0, "env"))[1]);
    expect([set, given(0, "env").includes("dummy")]).toEqual([config, hasCloud]);
  },
);

test("a judge's reply is refused if it called a tool or was cut off", async () => {
  const { program } = standIn([
    { prints: [init(), toolCall("cat ../plan.md"), success("pass")] },
    { prints: [init(), { ...success("pass"), stop_reason: "max_tokens" }] },
  ]);
  await expect(ask(claudeCode({ program }))).rejects.toThrow("called a tool (Bash cat ../plan.md)");
  await expect(ask(claudeCode({ program }))).rejects.toThrow("cut off");
});

test("bad options are refused by name", () => {
  expect(() => codex({ maxTurns: 2 })).toThrow(/codex.*maxTurns/);
  expect(() => opencode({ model: "--auto" })).toThrow(/opencode.*model/);
});

function commandWith(runs) {
  const claude = standIn(runs, "claude");
  const task = { "task.md": "# Greet\n\n## Criteria\n\n- It greets\n" };
  return { ...claude, ...folderWith(task, { PATH: `${claude.dir}${delimiter}${process.env.PATH}` }) };
}

test("with no key, --agent claude-code also judges, and the command shows calls, refusals and cost", async () => {
  const denial = { type: "system", subtype: "permission_denied", tool_use_id: "npm\x1b[2J test" };
  const verdict = JSON.stringify({ items: [{ criterionId: "c1", evidence: "It greets.", status: "pass" }] });
  const { cli, given } = commandWith([
    { prints: [init(), toolCall(denial.tool_use_id), denial, success()], ends: "echo Hello > a.txt" },
    { prints: [init("judge"), success(verdict)] },
  ]);
  const { code, stdout } = await cli("run", "--agent", "claude-code", "--model", "sonnet", "--max-cost", "5");
  expect(code).toBe(0);
  expect(stdout).toMatch(/> Bash npm.* test\n {2}Permission denied: Bash npm.*\$1\.00 of \$5\.00/s);
  expect(stdout).not.toContain("\x1b");
  expect(given(1, "args")).toMatch(/--model sonnet .*--tools {2}--safe-mode/);
});

test("--no-wait pauses at a usage limit", async () => {
  const { cli } = commandWith([{ prints: [init(), ...usageLimit(3_600_000)] }]);
  const { code, stdout } = await cli("run", "--agent", "claude-code", "--no-wait");
  expect([code, stdout]).toEqual([3, expect.stringContaining("reached a usage limit")]);
});

test("a cap that cannot count a shell line says so, and shows no $0.00", async () => {
  const { cli } = commandWith([]);
  const { stdout, stderr } = await cli("run", "--agent", "echo Hi", "--check", "true", "--no-judge", "--max-cost", "1");
  expect(stdout).toMatch(/--max-cost cannot stop it.*no spend reported/s);
  expect(stdout).not.toContain("$0.00");
  expect(stderr).toContain("do not count towards maxCostUsd");
});
