import { statSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../core/errors.js";
import { JOURNAL } from "../files/work-dir.js";
import { acquireLock, ownerOf } from "../stores/directory/lock.js";

/** How long an owner that cannot be checked may write nothing before we stop waiting for it. */
const LONGEST_SILENCE_MS = 10 * 60_000;

/** Whether to go on waiting for an item. Throws if its owner cannot be checked and shows no sign of life. */
export function isStillOwned(workDir: string): boolean {
  const owner = ownerOf(workDir);
  if (!owner) return false;
  const wroteAt = statSync(join(workDir, JOURNAL), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Date.now() - Math.max(wroteAt, Date.parse(owner.since)) < LONGEST_SILENCE_MS) return true;
  const silent = new HarnessError(
    "WORKDIR_LOCKED",
    `${workDir} is held by process ${owner.pid} on ${owner.host}, which cannot be checked from here and has written ` +
      "nothing for 10 minutes. If it is gone, run again with takeOver: true in the item's options.",
  );
  const refuse = (): never => {
    throw silent;
  };
  try {
    // The lock asks before it displaces an owner that it cannot check, and never displaces a live one.
    acquireLock(workDir, { beforeTakeOver: refuse }).release();
    return false;
  } catch (thrown) {
    if (thrown !== silent && thrown instanceof HarnessError) return true;
    throw thrown;
  }
}
