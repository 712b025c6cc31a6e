import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { namesIn } from "../../../files/tree.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../../files/work-dir.js";
import type { View } from "./views.js";

// One name is enough for one owner, and leaves nothing to sweep up after a crash.
const PARTIAL = ".partial-view";

/** Atomic, so a reader sees the old text or the new. Not synced: the journal can make it again. */
export function writeView(workDir: string, { name, text }: View): void {
  const path = join(workDir, name);
  if (name.includes("/")) mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIRECTORY });
  writeFileSync(join(workDir, PARTIAL), text, { mode: PRIVATE_FILE });
  renameSync(join(workDir, PARTIAL), path);
}

function isIntact(workDir: string, { name, text }: View): boolean {
  try {
    return readFileSync(join(workDir, name)).equals(Buffer.from(text));
  } catch {
    return false;
  }
}

/**
 * Makes the views those given, all but `spared`. One of a step that never reached the disk is removed: it could say
 * "passed".
 */
export function repairViews(workDir: string, views: View[], spared?: string): void {
  const names = new Set([spared, ...views.map(({ name }) => name)]);
  const stale = namesIn(workDir).filter(
    (name) => name === PARTIAL || (/^(review-\d\d+\.md|result\.json)$/.test(name) && !names.has(name)),
  );
  for (const name of stale) rmSync(join(workDir, name));
  for (const view of views) if (view.name !== spared && !isIntact(workDir, view)) writeView(workDir, view);
}
