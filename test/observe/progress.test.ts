import { check, readSprint, runSprint } from "harness-kit";
import { progress } from "harness-kit/observe";
import { afterEach, expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import { eventfulSprint } from "./support.js";

function screen(isTTY = false, columns = 80) {
  const stream = { text: "", isTTY, columns, write: (text) => (stream.text += text) };
  return stream;
}

const failing = (workDir, evidence, more) =>
  runSprint({
    workDir,
    contract: { objective: "Try", criteria: [{ id: "a", description: "a" }] },
    generator: {
      generate: async ({ recordUsage }) => {
        recordUsage({ costUsd: 0.25 });
        return { output: "" };
      },
    },
    evaluator: check(() => evidence),
    limits: { maxAttempts: 1 },
    ...more,
  });

afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

test("the first line names the task without the sections below it", async () => {
  const stream = screen();
  const contract = { objective: "A menu\n\n## Out of scope\n\n- prices", criteria: [{ id: "a", description: "a" }] };
  await failing(tempDir(), "no", { contract, onEvent: progress({ stream }) });
  expect(stream.text).toMatch(/^A menu \(1 criterion\)$/m);
});

test("a failed test run is shown from its first failure, not its banner", async () => {
  const stream = screen();
  const log = `npm test exited with code 1.\n> shop test\n${"ok 1 - adds\n".repeat(30)}not ok 31 - dates before 1970`;
  await failing(tempDir(), log, { onEvent: progress({ stream }) });
  expect(stream.text).toContain("fail a: npm test exited with code 1. … not ok 31 - dates before 1970");
});

test("a pipe gets plain lines with the attempt, criteria passing, spend and time", async () => {
  const stream = screen();
  await eventfulSprint(tempDir(), progress({ stream }));
  expect(stream.text).toMatch(/^Attempt 1\/2: 1\/4 criteria passing · \$0\.76 · [\d.]+s$/m);
  expect(stream.text).toContain("generator error, retrying: The API is overloaded.");
  expect(stream.text).toContain("fail plans (regressed): The Team plan has no price.");
  expect(stream.text).toMatch(/^Passed: .* · \$1\.60 · /m);
  expect(stream.text).not.toMatch(/[^\P{Cc}\n]/u);
});

test("evidence can neither drive the terminal nor pass for a line of ours", async () => {
  const stream = screen();
  await failing(tempDir(), "\x1b[2J\x9b\u202e\rx\nPassed: all good", { onEvent: progress({ stream }) });
  expect(stream.text).toContain("\\u001b[2J\\u009b\\u202e x Passed: all good");
  expect(stream.text).not.toMatch(/^Passed/m);
});

test("a resume counts earlier spend when it is given, and says so when it is not", async () => {
  const [workDir, told, untold] = [tempDir(), screen(), screen()];
  await failing(workDir, "no");
  const from = await readSprint(workDir);
  await failing(workDir, "no", { limits: { maxAttempts: 2 }, onEvent: progress({ stream: told, from }) });
  await failing(workDir, "no", { limits: { maxAttempts: 3 }, onEvent: progress({ stream: untold }) });
  expect(told.text).toContain("· $0.50 ·");
  expect(untold.text).toContain("· $0.25 since resuming ·");
});

test("a terminal gets one line that ticks between events, fits the width, and goes at the end", () => {
  vi.useFakeTimers();
  vi.stubEnv("TERM", "xterm");
  const stream = screen(true, 44);
  const listen = progress({ stream });
  const send = (event) => listen({ seq: 1, time: "", activeMs: 0, ...event });
  send({ type: "sprint-started" });
  send({ type: "run-started", limits: {} });
  send({ type: "generation-started", attempt: 1 });
  send({ type: "usage", usage: { costUsd: 1.5 } });
  const liveLine = () => stream.text.split("\x1b[?7l").at(-1).split("\x1b")[0];
  vi.advanceTimersByTime(2000);
  expect(liveLine()).toMatch(/^. Attempt 1\/3: generating · \$1\.50 · 2\.0s$/);
  stream.columns = 20;
  vi.advanceTimersByTime(100);
  expect(liveLine()).toHaveLength(19);
  expect(stream.text).not.toContain("\n");
  send({ type: "sprint-ended", status: "paused", reason: "aborted" });
  expect(vi.getTimerCount()).toBe(0);
});

test("an unknown option is refused", () => {
  expect(() => progress({ colour: true })).toThrow(/colour is unknown/);
});
