import { existsSync } from "node:fs";
import { dirname, join } from "node:path";

/** The core's one way to the layer above it. Loaded on demand, since what runs a child process is slow to import. */
export function loadGitWorkspace(): Promise<typeof import("../sprint/index.js")> {
  return import("../sprint/index.js");
}

/** Going by names alone, so that git is not started where there is no repository. */
export function mayBeInRepository(directory: string): boolean {
  const parent = dirname(directory);
  return existsSync(join(directory, ".git")) || (parent !== directory && mayBeInRepository(parent));
}
