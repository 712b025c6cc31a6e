import { readFileSync } from "node:fs";
import { join } from "node:path";
import { command } from "harness-kit/evaluators";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { isRunning, pidIn, posix } from "../process/support.js";
import { tempDir } from "../support/temp.js";
import { judge, judgeFiles } from "./support.js";

const statusOf = async (evaluator, files?) => (await judgeFiles(evaluator, files)).status;

describe.runIf(posix)("command", () => {
  test("runs in outputDir or a directory in it, and can be fed the output", async () => {
    expect(await statusOf(command("test", ["-f", "a"]), { a: "" })).toBe("pass");
    expect(await statusOf(command("test", ["-f", "a"], { cwd: "app" }), { "app/a": "" })).toBe("pass");
    expect(await statusOf(command("true", { cwd: "app" }))).toBe("fail");
    const grep = command("grep", ["-q", "42"], { input: (output: { n: number }) => String(output.n) });
    expect((await judge(grep, { n: 42 }, { outputDir: tempDir() })).status).toBe("pass");
  });

  test("a non-zero exit fails with the head and tail of the log, and attaches the rest", async () => {
    const evidenceDir = tempDir();
    const item = await judgeFiles(
      command("printf '\\033[31mfirst\\033[0m\\n'; seq 9000; exit 2", { shell: true }),
      {},
      { evidenceDir },
    );
    expect(item.status).toBe("fail");
    expect(item.evidence).toMatch(/exited with code 2\.\nfirst\n1\n.*left out.*\n9000$/s);
    expect(readFileSync(join(evidenceDir, item.attachments[0]), "utf8")).toContain("\n4500\n");
  });

  test("a hang and a crash fail", async () => {
    expect(await judgeFiles(command("sleep", ["600"], { timeoutMs: 30 }))).toMatchObject({
      status: "fail",
      evidence: expect.stringContaining("did not finish within 30 ms"),
    });
    expect(await statusOf(command("sh", ["-c", "kill -9 $$"]))).toBe("fail");
  });

  test("a program that is not installed is an error that is not retried, under a shell too", async () => {
    for (const evaluator of [command("no-such-program"), command("true && no-such-program -v", { shell: true })]) {
      expect(await judgeFiles(evaluator)).toMatchObject({ status: "error", retry: { retryable: false } });
    }
  });

  test("a script that the work lacks, or that calls something missing, is the work's fault", async () => {
    expect(await statusOf(command("./build.sh"))).toBe("fail");
    expect(await statusOf(command("./build.sh", { shell: true }))).toBe("fail");
    expect(await statusOf(command("sh build.sh", { shell: true }), { "build.sh": "no-such-program" })).toBe("fail");
  });

  test("arguments stay text, and a key is passed on only by name", async () => {
    expect(await statusOf(command("test", ["$(echo a); true", "=", "a"]))).toBe("fail");
    vi.stubEnv("EXAMPLE_API_KEY", "dummy");
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await statusOf(command("printenv", ["EXAMPLE_API_KEY"]))).toBe("fail");
    expect(await statusOf(command("printenv", ["EXAMPLE_API_KEY"], { passEnv: ["EXAMPLE_API_KEY"] }))).toBe("pass");
  });

  test("an abort is rethrown, once the process is gone", async () => {
    const [outputDir, abort] = [tempDir(), new AbortController()];
    const judging = judge(command("echo $$ > pid; sleep 600", { shell: true }), "", {
      outputDir,
      signal: abort.signal,
    });
    const pid = await pidIn(join(outputDir, "pid"));
    abort.abort(new Error("enough"));
    await expect(judging).rejects.toThrow("enough");
    expect(isRunning(pid)).toBe(false);
  });

  test("refuses a shell line without a shell, and bad options", () => {
    expect(() => command("npm test")).toThrow("give the arguments as a list");
    expect(() => command("npm run ./build")).toThrow("give the arguments as a list");
    expect(() => command("npm", "test" as never)).toThrow('args is "test"; use a list of strings');
    expect(() => command("npm", { timeout: 5 } as never)).toThrow("timeout is unknown");
    expect(() => command("npm", { timeoutMs: 0 })).toThrow("timeoutMs is 0; use a number above 0");
  });
});
