import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { check, readSprint } from "harness-kit";
import { commandGenerator } from "harness-kit/generators";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { eventually, isRunning, pidIn, posix } from "../process/support.js";
import { tempDir } from "../support/temp.js";
import { contract, sprint } from "./support.js";

const agent = (script: string, options = {}) => commandGenerator("sh", ["-c", script], options);
const costInStdout = ({ stdout }) => ({ costUsd: JSON.parse(stdout).cost });

describe.runIf(posix)("commandGenerator", () => {
  test("sends the task and the last review on stdin, and takes files and stdout", async () => {
    const result = await sprint(
      agent('cat > task.txt; echo "try $HARNESS_KIT_ATTEMPT"', { sources: { memo: "Be warm" } }),
      {
        evaluator: check((output) => output === "try 2" || "Say please"),
      },
    );
    expect(result).toMatchObject({ status: "passed", output: "try 2" });
    expect(readdirSync(result.outputDir)).toEqual(["task.txt"]);
    const prompt = readFileSync(join(result.outputDir, "task.txt"), "utf8");
    for (const part of ["Write a greeting", "It is polite", "Be warm", "try 1", "Say please"])
      expect(prompt).toContain(part);
  });

  test("can send the task as JSON and read the output with a hook", async () => {
    const result = await sprint(commandGenerator("cat", { input: "json", output: ({ stdout }) => JSON.parse(stdout) }));
    expect(result.output).toMatchObject({ contract, attempt: 1, outputDir: result.outputDir });
  });

  test("passes on a key only when it is named", async () => {
    vi.stubEnv("EXAMPLE_API_KEY", "dummy");
    onTestFinished(() => void vi.unstubAllEnvs());
    const script = 'test -n "$EXAMPLE_API_KEY" && echo set || echo unset';
    expect((await sprint(agent(script))).output).toBe("unset");
    expect((await sprint(agent(script, { passEnv: ["EXAMPLE_API_KEY"] }))).output).toBe("set");
  });

  test("a checkpoint is in the journal while the child still runs, and a half-written one is passed over", async () => {
    const [workDir, flag] = [tempDir(), join(tempDir(), "go")];
    const script = `
      printf '{"completed":' > "$HARNESS_KIT_CHECKPOINT"; sleep 0.15; echo '["intro"]}' >> "$HARNESS_KIT_CHECKPOINT"
      until [ -e "$FLAG" ]; do sleep 0.01; done
      echo '{"decisions":[{"decision":"short","reason":"asked"}]}' > "$HARNESS_KIT_CHECKPOINT"`;
    const running = sprint(agent(script, { env: { FLAG: flag }, timeoutMs: 40_000 }), { workDir });
    await eventually(async () => expect((await readSprint(workDir)).handoff.completed).toEqual(["intro"]));
    writeFileSync(flag, "");
    expect((await running).handoff.decisions).toEqual([{ decision: "short", reason: "asked" }]);
  });

  test("a crash is retried from its checkpoint, uses no attempt, and its spend counts", async () => {
    const script = `
      echo '{"cost":0.25}'; grep -q halfway && exit 0
      echo '{"completed":["halfway"]}' > "$HARNESS_KIT_CHECKPOINT"; exit 1`;
    expect(await sprint(agent(script, { usage: costInStdout }))).toMatchObject({
      status: "passed",
      attempts: 1,
      usage: { costUsd: 0.5 },
    });
  });

  test("output whose own spend reaches the cap is still judged", async () => {
    const generator = agent(`echo '{"cost":3}'`, { usage: costInStdout });
    expect(await sprint(generator, { limits: { maxCostUsd: 1 } })).toMatchObject({ status: "passed" });
  });

  test.each([
    [agent("echo 'out of credit' >&2; exit 7"), /exited with code 7\.\nout of credit/],
    [agent("sleep 600", { timeoutMs: 20 }), /did not finish within 20 ms/],
    [commandGenerator("no-such-agent"), /no-such-agent is not installed/],
    [agent("seq 1000", { maxOutputBytes: 100 }), /printed more than 100 bytes/],
    [agent("echo prose", { usage: costInStdout }), /usage hook could not read/],
  ])("pauses the sprint with the cause: %#", async (generator, message) => {
    const result = await sprint(generator, { retry: { retries: 0 } });
    expect(result).toMatchObject({ status: "paused", reason: "generator-error", attempts: 0 });
    expect(result.error.message).toMatch(message);
  });

  test("an abort ends the child, and is not a finish even if the child then exits with 0", async () => {
    const [abort, pidFile] = [new AbortController(), join(tempDir(), "pid")];
    const script = `trap 'exit 0' TERM; echo '{"cost":0.5}'; sleep 600 & echo $! > "$PID"; wait`;
    const running = sprint(agent(script, { env: { PID: pidFile }, usage: costInStdout }), { signal: abort.signal });
    const pid = await pidIn(pidFile);
    abort.abort();
    expect(await running).toMatchObject({ status: "paused", reason: "aborted", attempts: 0, usage: { costUsd: 0.5 } });
    expect(isRunning(pid)).toBe(false);
  });

  test("works on a bare task, notes a checkpoint that it cannot use, and leaves no file behind", async () => {
    const notes: string[] = [];
    const handoff = { objective: "", constraints: [], completed: [], remaining: [], decisions: [], artifacts: [] };
    const { output } = await agent(
      `echo '{"completed":"all"}' > "$HARNESS_KIT_CHECKPOINT"; echo "$HARNESS_KIT_CHECKPOINT"`,
    ).generate({
      contract,
      attempt: 1,
      handoff,
      outputDir: tempDir(),
      stepId: "s",
      signal: new AbortController().signal,
      recordUsage: () => {},
      note: (text) => notes.push(text),
      checkpoint: async () => {},
    });
    expect(notes).toEqual([expect.stringContaining('program\'s file: completed is "all"')]);
    expect(existsSync(dirname(output))).toBe(false);
  });

  test("its fingerprint follows its sources, and not its command line", () => {
    const of = (model, memo) => commandGenerator("agent", ["--model", model], { sources: { memo } }).fingerprint;
    expect(of("small", "a")).toBe(of("large", "a"));
    expect(of("small", "a")).not.toBe(of("small", "b"));
  });
});
