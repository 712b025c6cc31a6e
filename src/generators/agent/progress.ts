import { lstatSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { tryRead } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import type { HandoffState } from "../../core/handoff.js";
import { realPathInside } from "../../system/files/paths.js";
import { listEntries } from "../../system/files/tree.js";

const MAX_HASHED_BYTES = 8 * 1024 * 1024;

function stampFiles(root: string): Map<string, { size: number; changedAt: number }> {
  const stamps = listEntries(root).flatMap((path) => {
    const stats = tryRead(() => lstatSync(join(root, path)));
    return stats?.isFile() ? [[path, { size: stats.size, changedAt: stats.ctimeMs }] as const] : [];
  });
  return new Map(stamps);
}

async function versionOf(root: string, path: string, size: number | undefined): Promise<string> {
  if (size === undefined || size > MAX_HASHED_BYTES) return `${path} ${size}`;
  const bytes = await realPathInside(root, path)
    .then((real) => (real ? readFile(real) : undefined))
    .catch(() => undefined);
  return `${path} ${sha256(bytes ?? "")}`;
}

function achievements({ completed, decisions, artifacts }: HandoffState): number {
  return completed.length + decisions.length + artifacts.length;
}

/** Gives a function that tells what has changed since it was last called, and whether that was anything new. */
export function trackProgress(outputDir: string, firstHandoff: HandoffState) {
  // Changing a file back to an earlier version is not progress.
  const versionsSeen = new Set<string>();
  let last = { stamps: stampFiles(outputDir), handoff: firstHandoff };

  return async (handoff: HandoffState): Promise<{ changed: string[]; advanced: boolean }> => {
    const before = { ...last, versions: versionsSeen.size };
    const stamps = stampFiles(outputDir);
    last = { stamps, handoff };
    const changed = [...new Set([...before.stamps.keys(), ...stamps.keys()])]
      .filter((path) => JSON.stringify(before.stamps.get(path)) !== JSON.stringify(stamps.get(path)))
      .sort();
    for (const path of changed) versionsSeen.add(await versionOf(outputDir, path, stamps.get(path)?.size));
    const advanced =
      versionsSeen.size > before.versions ||
      achievements(handoff) > achievements(before.handoff) ||
      handoff.remaining.length < before.handoff.remaining.length;
    return { changed, advanced };
  };
}
