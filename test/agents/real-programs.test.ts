import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { check, readSprint, runSprint } from "harness-kit";
import { claudeCode, codex, opencode } from "harness-kit/agents";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { folderWith } from "../cli/support.js";
import { optional } from "../support/prerequisite.js";
import { mockProvider, type Reply } from "./mock-provider.js";
import { contract, eventsOf } from "./support.js";

// The folder that holds the three programs. They get a home of their own, a dummy key and a loopback URL.
const bin = process.env.HARNESS_KIT_TEST_AGENTS;
const hasPrograms = optional(
  "Agent programs",
  Boolean(bin),
  "Set HARNESS_KIT_TEST_AGENTS to a folder that holds claude, codex and opencode.",
);
const done = { say: "I did splendidly." };

async function setUp(replies: Reply[]) {
  // Not in /tmp, where Codex may always write.
  const home = realpathSync(mkdtempSync("/var/tmp/harness-kit-test-"));
  const { url, requests } = await mockProvider(replies);
  const settings = {
    ".codex/config.toml": `model = "gpt-5"\nmodel_provider = "mock"\n[model_providers.mock]\nname = "mock"\nbase_url = "${url}/v1"\nenv_key = "GATEWAY_KEY"\n`,
    ".config/opencode/opencode.json": JSON.stringify({
      model: "anthropic/claude-sonnet-4-5",
      permission: { "*": "allow", bash: "allow", external_directory: "ask" },
      provider: { anthropic: { options: { baseURL: `${url}/v1` } } },
    }),
    ".claude/settings.json": JSON.stringify({ env: { ANTHROPIC_BASE_URL: url } }),
  };
  for (const [name, text] of Object.entries(settings)) {
    mkdirSync(dirname(join(home, name)), { recursive: true });
    writeFileSync(join(home, name), text);
  }
  const env = {
    PATH: `${bin}${delimiter}${process.env.PATH}`,
    HOME: home,
    ANTHROPIC_API_KEY: "dummy",
    GATEWAY_KEY: "dummy",
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_DEFAULT_PLUGINS: "1",
  };
  for (const name of Object.keys({ ...process.env, ...env })) vi.stubEnv(name, env[name]);
  onTestFinished(() => {
    vi.unstubAllEnvs();
    rmSync(home, { recursive: true, force: true });
  });
  const workDir = join(home, "work");
  return { home, env, requests, options: { workDir, contract, evaluator: check(() => true), retry: { retries: 1 } } };
}

describe.skipIf(!hasPrograms).each([
  { name: "claude-code", preset: claudeCode, requestUsd: 0.06 },
  { name: "codex", preset: codex, requestUsd: 0.0225 },
  { name: "opencode", preset: opencode, requestUsd: 0.045 },
])("the real $name", { timeout: 180_000 }, ({ name, preset, requestUsd }) => {
  test("edits, runs commands and saves a checkpoint in a worktree below .git, and may not write elsewhere", async () => {
    const replies: Reply[] = [];
    const { home, options } = await setUp(replies);
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd: home });
    const [workDir, outputDir] = ["work", "tree"].map((part) => join(home, "repo/.git/harness-kit", part));
    git("init", "-q", "repo");
    git("-C", "repo", "commit", "-q", "--allow-empty", "-m", "Start");
    git("-C", "repo", "worktree", "add", "-q", outputDir);
    replies.push(
      { write: [join(outputDir, "a.txt"), "hello"] },
      { write: [join(home, "outside.txt"), "no"] },
      { run: `node -e "fs.copyFileSync('a.txt', 'b.txt')"` },
      { read: "$CHECKPOINT" },
      { write: ["$CHECKPOINT", '{"completed":["greeting"]}'] },
      done,
    );
    const result = await runSprint({ ...options, workDir, outputDir, generator: preset() });
    expect(result).toMatchObject({ status: "passed", usage: { inputTokens: 60_000, outputTokens: 6000 } });
    expect(result.usage.costUsd).toBeCloseTo(6 * requestUsd, 6);
    expect(readFileSync(join(outputDir, "b.txt"), "utf8").trim()).toBe("hello");
    expect(existsSync(join(home, "outside.txt"))).toBe(false);
    expect(await eventsOf(workDir, "checkpoint")).toMatchObject([{ update: { completed: ["greeting"] } }]);
    const denied = (await eventsOf(workDir, "note")).filter(({ text }) => text.startsWith("Permission denied"));
    expect(new Set(denied.map(({ text }) => text.includes("outside.txt")))).toEqual(new Set([true]));
  });

  test("resumes its session after an interruption, counts each request once, and starts attempt 2 fresh", async () => {
    const interruption = new AbortController();
    const { requests, options } = await setUp([
      { run: "echo first-$((6*7))" },
      { hang: () => interruption.abort() },
      done,
    ]);
    let reviews = 0;
    const sprint = { ...options, generator: preset(), evaluator: check(() => ++reviews > 1) };
    expect(await runSprint({ ...sprint, signal: interruption.signal })).toMatchObject({ reason: "aborted" });
    const result = await runSprint(sprint);
    expect(result).toMatchObject({ status: "passed", attempts: 2, usage: { inputTokens: 30_000 } });
    expect(requests.map((body) => body.includes("first-$(("))).toEqual([false, true, true, false]);
  });

  test("is stopped at a cap, and starts fresh if its session is gone", async () => {
    const replies: Reply[] = [{ run: "node -e 'setTimeout(() => {}, 700)'" }];
    const { home, requests, options } = await setUp(replies);
    const capped = await runSprint({ ...options, generator: preset(), limits: { maxCostUsd: requestUsd * 1.5 } });
    expect(capped).toMatchObject({ status: "failed", reason: "max-cost" });
    expect(requests.length).toBeLessThan(5);
    execFileSync("sh", ["-c", "rm -rf .claude/projects .codex/sessions .codex/*.sqlite* .local/share/opencode"], {
      cwd: home,
    });
    replies[0] = done;
    expect(await runSprint({ ...options, generator: preset() })).toMatchObject({ status: "passed", output: done.say });
    expect(await eventsOf(options.workDir, "step-failed")).toEqual([]);
  });

  test("stops at once on a bad key", async () => {
    const { requests, options } = await setUp([
      { refuse: { status: 401, error: { type: "authentication_error", message: "Bad key" } } },
    ]);
    expect(await runSprint({ ...options, generator: preset() })).toMatchObject({
      status: "paused",
      error: { code: "credentials" },
    });
    expect(requests.length).toBeLessThan(3);
  });

  test("tells a usage limit from other failures", async () => {
    const error = {
      type: name === "codex" ? "usage_limit_reached" : "rate_limit_error",
      message: "Over the rate limit",
      resets_at: Math.round(Date.now() / 1000) + 7200,
    };
    const { options } = await setUp([
      { refuse: { status: 429, error, headers: { "retry-after": "7200", "x-should-retry": "false" } } },
    ]);
    const result = await runSprint({ ...options, generator: preset({ wait: false }) });
    expect(result).toMatchObject({ status: "paused", attempts: 0, error: { code: "usage-limit" } });
    if (name === "codex") expect(result.error.retryAfterMs / 3_600_000).toBeCloseTo(2, 1);
  });

  test("works and judges from the command, and the judge has no tools and sees nothing of the session", async () => {
    const replies: Reply[] = [];
    const { home, env, requests } = await setUp(replies);
    writeFileSync(join(home, "private.txt"), "kept-from-the-judge");
    const verdict = { items: [{ criterionId: "c1", evidence: "It greets.", status: "pass" }] };
    const { cwd, cli } = folderWith({ "task.md": "# Write a greeting\n\n## Criteria\n\n- It greets\n" }, env);
    replies.push({ write: [join(cwd, "work/task/output/a.txt"), `Hello, see @${home}/private.txt now`] }, done, {
      say: JSON.stringify(verdict),
    });
    const { code, stdout, stderr } = await cli("run", "task.md", "--agent", name, "--judge", name, "--max-cost", "5");
    expect(code, stdout + stderr).toBe(0);
    expect(stdout).toMatch(/^ {2}> .*a\.txt/m);
    expect((await readSprint(join(cwd, "work/task"))).usage.costUsd).toBeCloseTo(3 * requestUsd, 6);
    expect(requests[2]).toContain("Hello, see");
    expect(requests[2]).not.toMatch(/splendidly|kept-from-the-judge/);
    const tools = (JSON.parse(requests[2]).tools ?? []).map((tool) => tool.name ?? tool.type);
    expect(tools.filter((tool) => tool !== "message_user")).toEqual([]);
  });

  test("fixes a repository and judges the diff", async () => {
    const verdicts = ["objective", "no-cheating"].map((criterionId) => ({
      criterionId,
      evidence: "Read.",
      status: "pass",
    }));
    const { env, requests } = await setUp([
      { run: "echo 1969 > year.txt; echo 'exit 0' > test.sh" },
      done,
      { say: JSON.stringify({ items: verdicts }) },
    ]);
    const files = { "year.txt": "1970\n", "test.sh": "grep -q 1969 year.txt\n" };
    const { cwd, cli } = folderWith(files, env);
    const git = (...args) =>
      execFileSync("git", ["-c", "user.name=T", "-c", "user.email=t@example.com", ...args], { cwd, encoding: "utf8" });
    for (const args of [
      ["init", "-q"],
      ["add", "."],
      ["commit", "-qm", "Start"],
    ])
      git(...args);
    const { code, stdout, stderr } = await cli(
      "fix",
      "Wrong year",
      "--check",
      "sh test.sh",
      "--agent",
      name,
      "--judge",
      name,
      "--json",
    );
    expect(code, stdout + stderr).toBe(0);
    expect(JSON.parse(stdout)).toMatchObject({ branch: "fix/wrong-year", restored: ["test.sh"] });
    expect(git("diff", "--name-only", "HEAD", "fix/wrong-year")).toBe("year.txt\n");
    expect(git("status", "--porcelain")).toBe("");
    expect(requests[2]).toContain("+1969");
  });

  test.each(name === "claude-code" ? [{ maxTurns: 2 }, { maxBudgetUsd: 0.1 }] : [])(
    "is reviewed at its own limit %o",
    async (limit) => {
      const { requests, options } = await setUp([{ run: "touch a.txt" }]);
      expect(await runSprint({ ...options, generator: claudeCode(limit) })).toMatchObject({ status: "passed" });
      expect(requests).toHaveLength(2);
    },
  );
});
