import { lstat, readFile } from "node:fs/promises";
import { join } from "node:path";
import { sha256 } from "../../core/fingerprint.js";
import type { HandoffState } from "../../core/handoff.js";
import { realPathInside } from "../../system/files/paths.js";
import { listEntries } from "../../system/files/tree.js";

const MAX_HASHED_BYTES = 8 * 1024 * 1024;

type Stamps = Map<string, { size: number; changedAt: number }>;

async function stampFiles(root: string): Promise<Stamps> {
  const stamps: Stamps = new Map();
  for (const path of listEntries(root)) {
    const stats = await lstat(join(root, path)).catch(() => undefined);
    if (stats?.isFile()) stamps.set(path, { size: stats.size, changedAt: stats.ctimeMs });
  }
  return stamps;
}

function achievements({ completed, decisions, artifacts }: HandoffState): number {
  return completed.length + decisions.length + artifacts.length;
}

/** Tells what each context changed, and whether that was anything new. */
export class Progress {
  /** Changing a file back to an earlier version is not progress. */
  readonly #versionsSeen = new Set<string>();

  private constructor(
    private readonly outputDir: string,
    private stamps: Stamps,
    private handoff: HandoffState,
  ) {}

  static async from(outputDir: string, handoff: HandoffState): Promise<Progress> {
    return new Progress(outputDir, await stampFiles(outputDir), handoff);
  }

  async #versionOf(path: string): Promise<string> {
    const stamp = this.stamps.get(path);
    if (!stamp || stamp.size > MAX_HASHED_BYTES) return `${path} ${stamp?.size}`;
    const bytes = await realPathInside(this.outputDir, path)
      .then((real) => (real ? readFile(real) : undefined))
      .catch(() => undefined);
    return `${path} ${sha256(bytes ?? "")}`;
  }

  async sinceLastAsked(handoff: HandoffState): Promise<{ changed: string[]; advanced: boolean }> {
    const before = { stamps: this.stamps, handoff: this.handoff, versions: this.#versionsSeen.size };
    this.stamps = await stampFiles(this.outputDir);
    this.handoff = handoff;
    const changed = [...new Set([...before.stamps.keys(), ...this.stamps.keys()])]
      .filter((path) => JSON.stringify(before.stamps.get(path)) !== JSON.stringify(this.stamps.get(path)))
      .sort();
    for (const path of changed) this.#versionsSeen.add(await this.#versionOf(path));
    const advanced =
      this.#versionsSeen.size > before.versions ||
      achievements(handoff) > achievements(before.handoff) ||
      handoff.remaining.length < before.handoff.remaining.length;
    return { changed, advanced };
  }
}
