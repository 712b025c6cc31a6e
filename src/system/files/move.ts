import { mkdirSync, renameSync } from "node:fs";
import { dirname, join } from "node:path";
import { errnoOf } from "../../core/errors.js";
import { syncDirectory } from "./durable.js";
import { osPath } from "./paths.js";
import { copyTree, isDenied, removeTree, statsOf } from "./tree.js";
import { PRIVATE_DIRECTORY } from "./work-dir.js";

/** Moves a path to another file system. The original is renamed first, so that a later save goes to a new file and is not removed. */
async function moveByCopy(from: string, to: string): Promise<void> {
  const moving = `${from}.harness-kit-moving`;
  renameSync(osPath(from), osPath(moving));
  try {
    if (await copyTree(moving, to, { sync: true })) await removeTree(moving);
  } finally {
    if (statsOf(moving) && !statsOf(from)) renameSync(osPath(moving), osPath(from));
  }
}

/**
 * Moves paths to the same paths in `target`. A move takes whatever the file holds at that instant, so nothing that is
 * saved at the last moment is lost, and a large cache costs no copy. Another user's files stay where they are.
 */
export async function moveAll(root: string, paths: readonly string[], target: string): Promise<void> {
  for (const path of paths) {
    const [from, to] = [join(root, path), join(target, path)];
    mkdirSync(osPath(dirname(to)), { recursive: true, mode: PRIVATE_DIRECTORY });
    try {
      try {
        renameSync(osPath(from), osPath(to));
      } catch (error) {
        if (errnoOf(error) !== "EXDEV") throw error;
        await moveByCopy(from, to);
      }
    } catch (error) {
      if (errnoOf(error) !== "ENOENT" && !isDenied(error)) throw error;
    }
  }
  await Promise.all([syncDirectory(target), syncDirectory(dirname(target))]);
}
