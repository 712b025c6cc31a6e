import { cpSync, existsSync, lstatSync, mkdirSync, renameSync, rmdirSync } from "node:fs";
import { dirname, join } from "node:path";
import pMap from "p-map";
import { errnoOf } from "../../core/errors.js";
import type { SprintEvidence } from "../../core/loop/run.js";
import type { ReviewItem } from "../../core/roles.js";
import type { Redact } from "../../core/secrets.js";
import { syncDirectory, syncFile } from "../../system/files/durable.js";
import { listTree, mapFiles, namesIn } from "../../system/files/tree.js";
import { evidencePath, PRIVATE_DIRECTORY } from "../../system/files/work-dir.js";
import { unwritable } from "./layout.js";
import { redactFile } from "./redact-file.js";

/** The directories where reviews leave their attachments. Only those that hold something are kept. */
export class Evidence implements SprintEvidence {
  readonly #workDir: string;
  #latest: string | undefined;

  constructor(workDir: string) {
    this.#workDir = workDir;
  }

  pathOf(attempt: number): string {
    return join(this.#workDir, evidencePath(attempt));
  }

  directoryFor(attempt: number): string {
    const directory = this.pathOf(attempt);
    try {
      // Renaming an empty one costs a tenth of removing it and making another.
      if (!this.#renameIfEmpty(directory)) mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
    } catch (error) {
      throw unwritable(this.#workDir, error);
    }
    this.#latest = directory;
    return directory;
  }

  copy(from: number, to: number): void {
    if (from === to || !existsSync(this.pathOf(from))) return;
    try {
      cpSync(this.pathOf(from), this.pathOf(to), { recursive: true, verbatimSymlinks: true });
    } catch (error) {
      throw unwritable(this.#workDir, error);
    }
  }

  /** Rewrites every text file that a review left, whether or not an item names it. */
  async redact(attempt: number, redact: Redact): Promise<void> {
    const directory = this.pathOf(attempt);
    try {
      const files = listTree(directory, { stopsAt: () => false }).filter(({ stats }) => stats.isFile());
      if (files.length > 0) await mapFiles(files, ({ path }) => redactFile(join(directory, path), redact));
    } catch (error) {
      throw unwritable(this.#workDir, error);
    }
  }

  /** Before the review that names them, so that a power cut leaves no verdict without its evidence. */
  async sync(attempt: number, items: ReviewItem[]): Promise<void> {
    const workDir = this.#workDir;
    const names = items.flatMap(({ attachments = [] }) => attachments);
    const paths = new Set(names.map((name) => join(workDir, evidencePath(attempt), name)));
    for (const path of paths) if (path !== workDir) paths.add(dirname(path));
    const sync = async (path: string): Promise<void> => {
      try {
        const stats = lstatSync(path);
        if (stats.isFile()) await syncFile(path);
        if (stats.isDirectory()) await syncDirectory(path);
      } catch (error) {
        // An attachment that is missing or cannot be opened is no reason to lose the verdict.
        if (["EIO", "ENOSPC", "EDQUOT"].includes(errnoOf(error) ?? "")) throw unwritable(workDir, error);
      }
    };
    if (paths.size > 0) await pMap(paths, sync, { concurrency: 8 });
  }

  removeIfEmpty(): void {
    try {
      if (this.#latest) rmdirSync(this.#latest);
    } catch {
      // It holds evidence.
    }
  }

  #renameIfEmpty(directory: string): boolean {
    try {
      if (!this.#latest || namesIn(this.#latest).length > 0) return false;
      renameSync(this.#latest, directory);
      return true;
    } catch {
      return false;
    }
  }
}
