import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** Loaded on demand, since the code that runs child processes is slow to import. */
export function loadGitWorkspace(): Promise<typeof import("./git-snapshots/index.js")> {
  return import("./git-snapshots/index.js");
}

/** Going by names alone, so that git is not started where there is no repository. */
export function mayBeInRepository(directory: string): boolean {
  const parent = dirname(directory);
  return existsSync(join(directory, ".git")) || (parent !== directory && mayBeInRepository(parent));
}
