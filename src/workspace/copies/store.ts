import { createHash, randomUUID } from "node:crypto";
import { constants, createReadStream, existsSync, type PathLike } from "node:fs";
import { chmod, copyFile, mkdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { errnoOf, HarnessError } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { EMPTY_SNAPSHOT } from "../../core/journal/events.js";
import { syncDirectory, syncFile } from "../../system/files/durable.js";
import { namesIn } from "../../system/files/tree.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../system/files/work-dir.js";

export type ManifestEntry = { path: string } & (
  | { kind: "file"; digest: string; size: number; mode: number }
  | { kind: "directory"; mode: number }
  | { kind: "link"; target: string }
  /** It belongs to another user. It is not saved, and a restore leaves it where it is. */
  | { kind: "unreadable" }
);

export const GIT_SNAPSHOT_PREFIX = "git-";
export const isGitSnapshot = (snapshot: string): boolean => snapshot.startsWith(GIT_SNAPSHOT_PREFIX);

const PARTIAL_PREFIX = "partial-";

export async function digestOfFile(path: PathLike, signal?: AbortSignal): Promise<string> {
  const hash = createHash("sha256");
  for await (const chunk of createReadStream(path, { signal })) hash.update(chunk);
  return hash.digest("hex");
}

/** Files named by their SHA-256, so that what did not change between attempts is kept once. A manifest is one of them. */
export class SnapshotStore {
  readonly #directory: string;

  constructor(directory: string) {
    this.#directory = directory;
  }

  has(digest: string): boolean {
    return existsSync(join(this.#directory, digest));
  }

  /** Makes the directory and clears what a crash left half written. Do not call it while a file is being added. */
  async prepare(): Promise<void> {
    const created = await mkdir(this.#directory, { recursive: true, mode: PRIVATE_DIRECTORY });
    if (created) await syncDirectory(dirname(this.#directory));
    const partial = namesIn(this.#directory).filter((name) => name.startsWith(PARTIAL_PREFIX));
    await Promise.all(partial.map((name) => rm(join(this.#directory, name), { force: true })));
  }

  /** Resolves to the digest of the copy, which is what counts if the original is still changing. */
  addFile(path: PathLike): Promise<string> {
    return this.#add(async (partial) => {
      await copyFile(path, partial, constants.COPYFILE_FICLONE);
      await chmod(partial, PRIVATE_FILE);
    });
  }

  /** Resolves to its digest, once it and every file added before it are on the disk. */
  async addJson(value: unknown): Promise<string> {
    const text = JSON.stringify(value);
    if (!this.has(sha256(text))) await this.#add((partial) => writeFile(partial, text, { mode: PRIVATE_FILE }));
    await syncDirectory(this.#directory);
    return sha256(text);
  }

  async manifest(snapshot: string): Promise<ManifestEntry[]> {
    return snapshot === EMPTY_SNAPSHOT ? [] : JSON.parse((await this.read(snapshot)).toString());
  }

  async read(digest: string): Promise<Buffer> {
    const bytes = await readFile(join(this.#directory, digest)).catch((error) => {
      throw errnoOf(error) === "ENOENT" ? this.#damaged(digest) : error;
    });
    if (sha256(bytes) !== digest) throw this.#damaged(digest);
    return bytes;
  }

  async verify(digest: string): Promise<void> {
    if (!this.has(digest) || (await digestOfFile(join(this.#directory, digest))) !== digest)
      throw this.#damaged(digest);
  }

  copyTo(digest: string, path: PathLike): Promise<void> {
    return copyFile(join(this.#directory, digest), path, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE);
  }

  async #add(write: (partial: string) => Promise<void>): Promise<string> {
    const partial = join(this.#directory, PARTIAL_PREFIX + randomUUID());
    try {
      await write(partial);
      const [digest] = await Promise.all([digestOfFile(partial), syncFile(partial)]);
      await rename(partial, join(this.#directory, digest));
      return digest;
    } catch (error) {
      await rm(partial, { force: true });
      throw error;
    }
  }

  #damaged(digest: string): HarnessError {
    const path = join(this.#directory, digest);
    return new HarnessError(
      "STATE_DAMAGED",
      `The saved file ${path} is missing or was changed; put it back from a backup.`,
    );
  }
}
