import { createHash } from "node:crypto";
import { accessSync, constants, createReadStream, readlinkSync, rmdirSync, type Stats } from "node:fs";
import { join } from "node:path";
import { osPath } from "../../files/bytes.js";
import {
  type Access,
  entriesIn,
  isDenied,
  isNeverSaved,
  listTree,
  parentsOf,
  statsOf,
  type TreeEntry,
} from "../../files/tree.js";
import type { Version } from "./trees.js";

const LINK_MODE = "120000";
const SHA1_LENGTH = 40;

export const canBeStaged = (stats: Stats | undefined): boolean => !!stats && (stats.isFile() || stats.isSymbolicLink());
export const isInNeverSaved = (path: string): boolean => path.split("/").some(isNeverSaved);

/** The files of one directory, as far as we have permission to read them. */
export class Disk {
  readonly root: string;
  readonly #access: Access;

  constructor(root: string, access: Access) {
    this.root = root;
    this.#access = access;
  }

  /** Undefined if nothing is there that we may see. It also unlocks the path, and the directories above it. */
  stat(path: string): Stats | undefined {
    try {
      let stats: Stats | undefined;
      for (const step of [...parentsOf(path), path]) {
        // Never through a link, which may lead out of the work.
        if (stats && !stats.isDirectory()) return undefined;
        stats = statsOf(this.root, step);
        if (!stats) return undefined;
        this.#access.grant(join(this.root, step), stats);
      }
      return stats;
    } catch (error) {
      if (isDenied(error)) return undefined;
      throw error;
    }
  }

  /** The paths, and all that is below them. */
  walk(paths: readonly string[]): TreeEntry[] {
    return paths.flatMap((path): TreeEntry[] => {
      const stats = this.stat(path);
      if (!stats) return [];
      if (isInNeverSaved(path)) return [{ path, stats }];
      try {
        return [{ path, stats }, ...listTree(this.root, { below: path, access: this.#access })];
      } catch (error) {
        if (isDenied(error)) return [{ path, stats, isClosed: true }];
        throw error;
      }
    });
  }

  isReadable({ path, stats, isClosed }: TreeEntry): boolean {
    try {
      if (stats.isFile()) accessSync(osPath(this.root, path), constants.R_OK);
      return !isClosed;
    } catch (error) {
      return !isDenied(error);
    }
  }

  /** Whether the file has this content. Git's own comparison would need a second pass over the whole tree. */
  async matches({ path, stats }: TreeEntry, { mode, blob }: Version): Promise<boolean> {
    if (!canBeStaged(stats) || stats.isSymbolicLink() !== (mode === LINK_MODE)) return false;
    const file = osPath(this.root, path);
    const hash = createHash(blob.length === SHA1_LENGTH ? "sha1" : "sha256").update(`blob ${stats.size}\0`);
    try {
      for await (const chunk of stats.isFile() ? createReadStream(file) : [readlinkSync(file, "buffer")])
        hash.update(chunk);
      return hash.digest("hex") === blob;
    } catch {
      return false;
    }
  }

  /** The fewest paths that remove all at or below `path`, except spared paths and the directories above those. */
  removable(path: string, isSpared: (path: string) => boolean, aboveSpared: ReadonlySet<string>): string[] {
    const stats = isSpared(path) || isInNeverSaved(path) ? undefined : this.stat(path);
    if (!stats?.isDirectory()) return canBeStaged(stats) ? [path] : [];
    if (!aboveSpared.has(path)) return this.#removeIfEmpty(path) ? [] : [path];
    return entriesIn(this.root, path).flatMap((name) => this.removable(`${path}/${name}`, isSpared, aboveSpared));
  }

  #removeIfEmpty(path: string): boolean {
    try {
      rmdirSync(osPath(this.root, path));
      return true;
    } catch {
      return false;
    }
  }
}
