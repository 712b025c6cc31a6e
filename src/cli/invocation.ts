import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { hideSecrets } from "../index.js";
import type { Status } from "../observe/index.js";

/** How a run was started, so that `status` can give the very command that goes on. */
export interface Invocation {
  cwd: string;
  args: string[];
}

// In logs/, which no evaluator is given and a purge deletes.
const pathIn = (workDir: string): string => join(workDir, "logs", "command.json");

export const thisInvocation = (): Invocation => ({ cwd: process.cwd(), args: process.argv.slice(2) });

/** Call it only while the sprint is ours and has a journal. A command that seems to hold a key is not kept. */
export function saveInvocation(workDir: string): void {
  const line = process.argv.slice(2).join(" ");
  if (hideSecrets(line) !== line) {
    rmSync(pathIn(workDir), { force: true });
    return;
  }
  mkdirSync(dirname(pathIn(workDir)), { recursive: true, mode: 0o700 });
  writeFileSync(pathIn(workDir), JSON.stringify(thisInvocation()), { mode: 0o600 });
}

/** Undefined for work that a program of the user's own started. */
export function savedInvocation(status: Status): Invocation | undefined {
  const workDir = status.kind === "project" ? status.latestWorkDir : status.dir;
  try {
    const { cwd, args } = JSON.parse(readFileSync(pathIn(workDir as string), "utf8"));
    return [cwd, ...args].every((word) => typeof word === "string") ? { cwd, args } : undefined;
  } catch {
    return undefined;
  }
}
