import { existsSync, writeFileSync } from "node:fs";
import { copyFile, cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { syncDirectory, syncFile } from "./durable.js";
import { JOURNAL, ownOutputDir, PRIVATE_FILE } from "./layout.js";

// Left before a lock is taken from an owner that may be alive, and removed once that owner is fenced off, so that
// a crash in between leaves the duty to the next owner.
const MARK = ".taken-over";

export function markTakeOver(workDir: string): void {
  writeFileSync(join(workDir, MARK), "", { mode: PRIVATE_FILE });
}

export function needsFencing(workDir: string): boolean {
  return existsSync(join(workDir, MARK));
}

/** Puts a copy in the journal's place, so that the displaced owner's descriptor leads to a file nobody reads. */
export async function fenceJournal(workDir: string): Promise<void> {
  const journal = join(workDir, JOURNAL);
  if (!existsSync(journal)) return;
  const copy = join(workDir, `.${JOURNAL}.copy`);
  await copyFile(journal, copy);
  await syncFile(copy);
  await rename(copy, journal);
  await syncDirectory(workDir);
}

export async function copyToNextOutputDir(workDir: string, takeovers: number): Promise<void> {
  const [from, to] = [ownOutputDir(workDir, takeovers), ownOutputDir(workDir, takeovers + 1)];
  await rm(to, { recursive: true, force: true });
  if (existsSync(from)) await cp(from, to, { recursive: true, verbatimSymlinks: true });
}

export async function finishTakeOver(workDir: string): Promise<void> {
  await rm(join(workDir, MARK), { force: true });
}
