import { renameSync } from "node:fs";
import { isCode } from "../../core/file-kinds.js";
import { moveAll } from "../../system/files/move.js";
import { osPath } from "../../system/files/paths.js";
import { listTree } from "../../system/files/tree.js";
import { isTestPath } from "./patterns.js";

/** Like `moveAll`, but no test runner finds what it moved. */
export async function keepAll(root: string, paths: readonly string[], target: string): Promise<void> {
  await moveAll(root, paths, target);
  renameTestsIn(target);
}

/** Each test gets ".kept" after its name. `target` may be in .git, where `node --test` looks too. */
export function renameTestsIn(target: string): void {
  for (const { path, stats } of listTree(target)) {
    if (!stats.isDirectory() && isTestPath(path) && isCode(path))
      renameSync(osPath(target, path), osPath(target, `${path}.kept`));
  }
}
