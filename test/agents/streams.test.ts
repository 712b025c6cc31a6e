import { readFileSync } from "node:fs";
import { join } from "node:path";
import { claudeCode, codex, opencode } from "harness-kit/agents";
import { describe, expect, test } from "vitest";
import { outsideData } from "../support/outside-data.js";
import { sprint, standIn } from "./support.js";

const { dir, present } = outsideData("agent-streams");

function replay(stream: string, ends: string) {
  const { program, dir: home } = standIn([{ prints: readFileSync(join(dir, `${stream}.jsonl`), "utf8"), ends }]);
  const preset = { claude: claudeCode, codex, opencode }[stream.split("-")[0]];
  return sprint(preset({ program, wait: false, env: { HOME: home } }), { allowEmpty: true });
}

describe.skipIf(!present)("what the real programs printed", () => {
  test.each([
    ["claude-normal", 75_000, 0.273, "Write", "Bash"],
    ["codex-normal", 60_000, 0, "edit", "shell"],
    ["opencode-normal", 75_000, 0.207, "write", "bash"],
  ])("%s gives its calls, its spend and its reply", async (stream, inputTokens, costUsd, write, run) => {
    expect(await replay(stream, "exit 0")).toMatchObject({
      status: "passed",
      output: "Done. All tests pass.",
      usage: { inputTokens, outputTokens: 1500, costUsd },
      notes: [`Tool: ${write} /workspace/hello.txt`, `Tool: ${run} node -e "console.log(6*7)"`],
    });
  });

  test("a denied permission is told once", async () => {
    const { notes } = await replay("claude-permission-denied", "exit 0");
    expect(notes).toEqual(["Tool: Bash npm test", "Permission denied: Bash npm test"]);
  });

  test.each([
    ["claude-max-turns", 0.182],
    ["claude-max-budget", 0.273],
  ])("%s is reviewed", async (stream, costUsd) => {
    const result = await replay(stream, "exit 1");
    expect(result).toMatchObject({ status: "passed", usage: { costUsd } });
    expect(result.notes.at(-1)).toContain("stopped at its own limit");
  });

  test.each([
    ["claude-auth", "exit 1", "credentials", false],
    ["claude-auth-default-retries-cut-off", "sleep 600", "credentials", false],
    ["codex-auth", "sleep 600", "credentials", false],
    ["opencode-auth", "exit 1", "credentials", false],
    ["claude-rate-limit", "exit 1", "rate-limit", true],
    ["codex-rate-limit", "exit 1", "rate-limit", true],
    ["opencode-rate-limit", "exit 1", "rate-limit", true],
    ["claude-usage-limit", "exit 1", "usage-limit", false],
    ["codex-usage-limit", "exit 1", "usage-limit", false],
  ])("%s, then %s, is %s", async (stream, ends, code, retryable) => {
    expect(await replay(stream, ends)).toMatchObject({ status: "paused", attempts: 0, error: { code, retryable } });
  });
});

const NOTICE = "Usage limit reached. Your limit will reset at 11pm.";

test.each([NOTICE, JSON.stringify({ type: "result", subtype: "success", is_error: false, result: NOTICE })])(
  "a program that prints only %s and exits with 0 uses no attempt",
  async (line) => {
    const { program, dir: home } = standIn([{ prints: `${line}\n`, ends: "exit 0" }]);
    const result = await sprint(claudeCode({ program, wait: false, env: { HOME: home } }));
    expect(result).toMatchObject({ status: "paused", attempts: 0, error: { code: "usage-limit" } });
  },
);
