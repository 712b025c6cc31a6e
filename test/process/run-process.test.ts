import { readdirSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { BoundedOutput } from "../../src/system/process/output.js";
import { runProcess, startProcess } from "../../src/system/process/run-process.js";
import { tempDir } from "../support/temp.js";
import { eventually, isRunning, linux, pidIn, posix } from "./support.js";

const sh = (script: string, options = {}) => ({ command: "sh", args: ["-c", script], cwd: tempDir(), ...options });

describe.runIf(posix)("runProcess", () => {
  test("gives the exit code and each stream, and feeds standard input", async () => {
    const outcome = await runProcess(sh("cat; echo bad >&2; exit 3", { input: "héllo\n" }));
    expect(outcome).toMatchObject({ kind: "exited", exitCode: 3, stdout: "héllo\n", stderr: "bad\n" });
    expect(outcome.output.split("\n").sort()).toEqual(["", "bad", "héllo"]);
  });

  test("tells a missing program, a missing directory and a signal apart", async () => {
    expect(await runProcess({ command: "no-such-program", cwd: tempDir() })).toMatchObject({ kind: "not-installed" });
    await expect(runProcess(sh("true", { cwd: join(tempDir(), "gone") }))).rejects.toThrow("no such directory");
    expect(await runProcess(sh("kill -9 $$"))).toMatchObject({ kind: "killed", signal: "SIGKILL" });
  });

  test("does not mind a child that leaves its input unread", async () => {
    expect(await runProcess(sh("true", { input: "x".repeat(2_000_000) }))).toMatchObject({ exitCode: 0 });
  });

  test("passes on PATH and what is asked for, and no other variable", async () => {
    vi.stubEnv("EXAMPLE_API_KEY", "dummy");
    onTestFinished(() => void vi.unstubAllEnvs());
    const { stdout } = await runProcess(sh("env", { env: { EXTRA: "1" } }));
    expect(stdout).toMatch(/^PATH=/m);
    expect(stdout).toMatch(/^EXTRA=1$/m);
    expect(stdout).not.toContain("EXAMPLE_API_KEY");
  });

  test("keeps the head and the tail of a flood, or all of it when asked", async () => {
    const bounded = await runProcess(sh("seq 300000", { maxOutputBytes: 40 }));
    expect(bounded.stdout).toMatch(/^1\n2\n.*bytes left out.*\n300000\n$/s);
    expect(bounded.truncated).toEqual({ stdout: true, stderr: false });
    const whole = await runProcess(sh("seq 300000", { maxOutputBytes: Number.POSITIVE_INFINITY }));
    expect(whole.stdout.split("\n")).toHaveLength(300_001);
  });

  test("times out a child that never ends", async () => {
    expect(await runProcess(sh("sleep 600", { timeoutMs: 50 }))).toMatchObject({ kind: "timed-out", timeoutMs: 50 });
  });

  test("an abort ends a tree that ignores SIGTERM, then rejects with the reason", async () => {
    const abort = new AbortController();
    const options = sh("trap '' TERM; sleep 600 & echo $! > pid; wait", { signal: abort.signal });
    const running = runProcess(options);
    const pid = await pidIn(join(options.cwd, "pid"));
    abort.abort(new Error("enough"));
    await expect(running).rejects.toThrow("enough");
    expect(isRunning(pid)).toBe(false);
  });

  test("ends a background grandchild that holds the pipes", async () => {
    const options = sh("sleep 600 & echo $! > pid; echo done");
    expect(await runProcess(options)).toMatchObject({ exitCode: 0, stdout: "done\n" });
    expect(isRunning(await pidIn(join(options.cwd, "pid")))).toBe(false);
  });

  test.runIf(linux)("ends a daemon that left the process group, and removes the record", async () => {
    const processDir = tempDir();
    const daemon = "setsid sh -c 'echo $$ > pid; exec sleep 600' > /dev/null 2>&1 &";
    const options = sh(`${daemon} until [ -s pid ]; do sleep 0.01; done`, { processDir });
    await runProcess(options);
    expect(isRunning(await pidIn(join(options.cwd, "pid")))).toBe(false);
    expect(readdirSync(processDir)).toEqual([]);
  });

  test.runIf(linux)("does not hang on pipes held by a process that it cannot trace", async () => {
    const options = sh("env -i setsid sh -c 'echo $$ > pid; exec sleep 600' & until [ -s pid ]; do sleep 0.01; done");
    expect(await runProcess(options)).toMatchObject({ exitCode: 0 });
    await pidIn(join(options.cwd, "pid"));
  });

  test("stop() frees the port of a server started by a wrapper", async () => {
    const server =
      "require('net').createServer().listen(0, '127.0.0.1', function () { console.log(String(this.address().port)) })";
    const running = startProcess(
      sh('"$NODE" -e "$SERVER" & wait', { env: { NODE: process.execPath, SERVER: server } }),
    );
    onTestFinished(running.stop);
    await eventually(() => expect(running.log()).toMatch(/^\d+\n/));
    await running.stop();
    const again = createServer();
    await new Promise<void>((resolve, reject) =>
      again.on("error", reject).listen(Number(running.log()), "127.0.0.1", resolve),
    );
    again.close();
    expect(await running.exited).toMatchObject({ kind: "killed" });
  });
});

test("bounded output is a start and an end of the text, however it arrives, with no broken character", () => {
  const text = fc.string({ unit: fc.constantFrom("a", "é", "語", "😀"), maxLength: 200, size: "max" });
  fc.assert(
    fc.property(text, fc.integer({ min: 1, max: 30 }), fc.integer({ min: 2, max: 300 }), (whole, step, maxBytes) => {
      const bytes = Buffer.from(whole);
      const output = new BoundedOutput(maxBytes);
      for (let at = 0; at < bytes.length; at += step) output.add(bytes.subarray(at, at + step));
      if (bytes.length <= maxBytes) return output.text() === whole;
      const [head = "", tail = ""] = output.text().split(/\n.*\n/);
      const kept = Buffer.byteLength(head + tail);
      return whole.startsWith(head) && whole.endsWith(tail) && kept <= maxBytes && kept >= maxBytes - 6;
    }),
    { seed: 1 },
  );
});
