import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { onTestFinished, vi } from "vitest";

export const posix = process.platform !== "win32";
export const linux = process.platform === "linux";

/** A zombie is not running: in a container nothing may ever reap it. */
export function isRunning(pid: number) {
  try {
    if (linux) return !/\) [ZX] /.test(readFileSync(`/proc/${pid}/stat`, "utf8"));
    return !execFileSync("ps", ["-o", "state=", "-p", String(pid)], { encoding: "utf8" }).startsWith("Z");
  } catch {
    return false;
  }
}

export function eventually<T>(check: () => T | Promise<T>) {
  return vi.waitFor(check, { timeout: 30_000, interval: 10 });
}

/** Waits for a process of the test's own to write its id, and kills it at the end if the code under test did not. */
export async function pidIn(path: string) {
  const pid = await eventually(() => {
    const text = readFileSync(path, "utf8");
    if (!/^\d+\n?$/.test(text)) throw new Error(`${path} holds no id yet`);
    return Number(text);
  });
  onTestFinished(() => {
    if (isRunning(pid)) process.kill(pid, "SIGKILL");
  });
  return pid;
}
