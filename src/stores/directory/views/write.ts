import { mkdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { writeWhole } from "../../../system/files/durable.js";
import { namesIn } from "../../../system/files/tree.js";
import { PRIVATE_DIRECTORY } from "../../../system/files/work-dir.js";
import type { View } from "./views.js";

// One name is enough for one owner, and leaves nothing to sweep up after a crash.
const PARTIAL = ".partial-view";

/** Atomic, so a reader sees the old text or the new. Not synced: the journal can make it again. */
export function writeView(workDir: string, { name, text }: View): void {
  const path = join(workDir, name);
  if (name.includes("/")) mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIRECTORY });
  writeWhole(path, text, { flush: false, partial: join(workDir, PARTIAL) });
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

const BURST = 10;
const INTERVAL_MS = 100;

/**
 * Lets ten writes through at once, and after that one every 100 ms, always ending on the latest. Replacing
 * state.json costs more than the rest of an attempt, and nobody can follow it faster.
 */
export class WriteThrottle {
  #allowance = BURST;
  #countedAt = performance.now();
  #timer: NodeJS.Timeout | undefined;

  /** A write that is put off must report its own failure: it has no caller to throw to. */
  run(write: () => void): void {
    const now = performance.now();
    this.#allowance = Math.min(BURST, this.#allowance + (now - this.#countedAt) / INTERVAL_MS);
    this.#countedAt = now;
    if (this.#allowance >= 1) {
      this.#allowance--;
      this.cancel();
      write();
      return;
    }
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      try {
        write();
      } catch {
        // `write` has reported it.
      }
    }, INTERVAL_MS);
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }
}
