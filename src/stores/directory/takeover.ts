import { randomUUID } from "node:crypto";
import { existsSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { syncDirectory, syncFile } from "../../system/files/durable.js";
import { copyTree, namesIn, removeTree } from "../../system/files/tree.js";
import { JOURNAL, PRIVATE_FILE } from "../../system/files/work-dir.js";
import { ownOutputDir } from "./layout.js";

// Left before a lock is taken from an owner that may be alive, and removed once that owner can no longer write
// to the journal. After a crash in between, the next owner finishes the job.
const MARK = ".taken-over";
const NEXT_JOURNAL = ".next-journal-";
const NEXT_OUTPUT = ".next-output-";

export function markTakeOver(workDir: string): void {
  writeFileSync(join(workDir, MARK), "", { mode: PRIVATE_FILE });
}

export function needsFencing(workDir: string): boolean {
  return existsSync(join(workDir, MARK));
}

/** Replaces the journal with what `write` leaves at the path it is given, unless the lock is lost meanwhile. */
export async function replaceJournal(
  workDir: string,
  assertOwner: () => void,
  write: (path: string) => Promise<void>,
): Promise<void> {
  // An owner that froze just before its rename then finds nothing to rename.
  const unfinished = namesIn(workDir).filter((name) => name.startsWith(NEXT_JOURNAL));
  for (const name of unfinished) rmSync(join(workDir, name), { force: true });
  const next = join(workDir, NEXT_JOURNAL + randomUUID());
  try {
    await write(next);
    await syncFile(next);
    assertOwner();
    renameSync(next, join(workDir, JOURNAL));
  } finally {
    rmSync(next, { force: true });
  }
  await syncDirectory(workDir);
}

/** Puts a copy in the journal's place, so that the displaced owner's descriptor leads to a file nobody reads. */
export async function fenceJournal(workDir: string, assertOwner: () => void): Promise<void> {
  const journal = join(workDir, JOURNAL);
  if (existsSync(journal)) await replaceJournal(workDir, assertOwner, (copy) => copyFile(journal, copy));
}

/**
 * Copied under a name of its own, since we may be displaced in turn while the copy is made. Resolves to whether the
 * copy holds everything.
 */
export async function copyToNextOutputDir(
  workDir: string,
  takeovers: number,
  assertOwner: () => void,
): Promise<boolean> {
  const [from, to] = [ownOutputDir(workDir, takeovers), ownOutputDir(workDir, takeovers + 1)];
  if (!existsSync(from)) return false;
  const copy = join(workDir, `${NEXT_OUTPUT}${randomUUID()}`);
  const leftOver = namesIn(workDir).filter((name) => name.startsWith(NEXT_OUTPUT));
  await Promise.all(leftOver.map((name) => removeTree(join(workDir, name))));
  const isWhole = await copyTree(from, copy);
  assertOwner();
  // There only if a crash came between this rename and the event that records it.
  await removeTree(to);
  assertOwner();
  renameSync(copy, to);
  return isWhole;
}

/** A displaced owner may still be writing there, and then the next takeover removes what is left. */
export async function removeEarlierOutputDirs(workDir: string, takeovers: number): Promise<void> {
  for (let earlier = 0; earlier < takeovers; earlier++) {
    await removeTree(ownOutputDir(workDir, earlier)).catch(() => {});
  }
}

export function finishTakeOver(workDir: string): void {
  rmSync(join(workDir, MARK), { force: true });
}
