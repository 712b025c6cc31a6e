import { accessSync, constants, mkdtempSync, realpathSync, rmSync, statfsSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";

/** A new directory that is removed when the test ends. */
export function tempDir() {
  return tempDirIn(tmpdir());
}

/** The same in memory, where that has room and may hold programs. A sync takes no time there. */
export function memoryDir() {
  try {
    const { bavail, bsize } = statfsSync("/dev/shm");
    const dir = tempDirIn("/dev/shm");
    writeFileSync(join(dir, "program"), "", { mode: 0o755 });
    accessSync(join(dir, "program"), constants.X_OK);
    rmSync(join(dir, "program"));
    return bavail * bsize > 2 ** 30 ? dir : tempDir();
  } catch {
    return tempDir();
  }
}

function tempDirIn(parent: string) {
  const dir = realpathSync(mkdtempSync(join(parent, "harness-kit-test-")));
  onTestFinished(() => rmSync(dir, { recursive: true, force: true, maxRetries: 3 }));
  return dir;
}
