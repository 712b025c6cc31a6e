import { createHash } from "node:crypto";
import { createReadStream, readlinkSync, rmdirSync, type Stats } from "node:fs";
import { isInNeverSaved } from "../../core/file-kinds.js";
import { isFileOrLink, reach } from "../../system/files/entry.js";
import { osPath } from "../../system/files/paths.js";
import { type Access, entriesIn, isDenied, listTree, type TreeEntry } from "../../system/files/tree.js";
import { LINK_MODE, type Version } from "../git/trees.js";

const SHA1_LENGTH = 40;

/** The files of one directory, as far as we have permission to read them. */
export class Disk {
  readonly root: string;
  readonly #access: Access;

  constructor(root: string, access: Access) {
    this.root = root;
    this.#access = access;
  }

  stat(path: string): Stats | undefined {
    return reach(this.root, path, this.#access);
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

  /** Whether the file has this content. Git's own comparison would need a second pass over the whole tree. */
  async matches({ path, stats }: TreeEntry, { mode, blob }: Version): Promise<boolean> {
    if (!isFileOrLink(stats) || stats.isSymbolicLink() !== (mode === LINK_MODE)) return false;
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
    if (!stats?.isDirectory()) return isFileOrLink(stats) ? [path] : [];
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
