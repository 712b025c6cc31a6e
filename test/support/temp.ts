import { accessSync, constants, mkdtempSync, realpathSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished } from "vitest";

const MEMORY = "/dev/shm";
/** Crashes and snapshots are tested on what users have, and the sandbox has a /dev of its own. */
const NEED_A_DISK = /test\/(crash|workspace)\/|sandbox/;

/** A container may give it little room, or let no program run from it. */
function isMemoryUsable() {
  const program = join(MEMORY, `harness-kit-test-${process.pid}`);
  try {
    const { bavail, bsize } = statfsSync(MEMORY);
    writeFileSync(program, "", { mode: 0o755 });
    try {
      accessSync(program, constants.X_OK);
    } finally {
      rmSync(program);
    }
    return bavail * bsize > 2 ** 30;
  } catch {
    return false;
  }
}

const QUICKEST = isMemoryUsable() ? MEMORY : tmpdir();

/** A new directory that is removed when the test ends. It is in memory if it can be, where a sync takes no time. */
export function tempDir() {
  const isOnDisk = NEED_A_DISK.test(expect.getState().testPath ?? "");
  const dir = realpathSync(mkdtempSync(join(isOnDisk ? tmpdir() : QUICKEST, "harness-kit-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}
