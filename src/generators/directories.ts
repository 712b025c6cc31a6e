import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Task } from "../core/roles.js";

export async function inEmptyDirectory<T>(use: (directory: string) => Promise<T>): Promise<T> {
  const directory = await mkdtemp(join(tmpdir(), "harness-kit-"));
  return use(directory).finally(() => rm(directory, { recursive: true, force: true }));
}

/** A task that was not made by `runSprint` may have no `logDir`. It then gets one for as long as `use` runs. */
export function inLogDir<T>({ logDir }: Task<unknown>, use: (logDir: string) => Promise<T>): Promise<T> {
  return logDir ? use(logDir) : inEmptyDirectory(use);
}
