import {
  chmodSync,
  closeSync,
  existsSync,
  fdatasync,
  fstatSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { errnoOf } from "../../core/errors.js";
import type { Log } from "../../core/journal/journal.js";
import { namesIn } from "../../system/files/tree.js";
import { JOURNAL, PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../system/files/work-dir.js";
import { EMPTY_JOURNAL, encodeLine, readJournal } from "./journal-file.js";
import { unwritable } from "./layout.js";
import { acquireLock, type Lock } from "./lock.js";
import { fenceJournal, markTakeOver, needsFencing } from "./takeover.js";

const syncData = promisify(fdatasync);

/** A directory's events.jsonl, with its lock. A written event survives a kill, and a synced one a power cut too. */
export class FileLog<Event extends { seq: number }, State> implements Log<Event, State> {
  readonly workDir: string;
  readonly #lock: Lock;
  readonly #broken = new AbortController();
  readonly #syncs = new Set<Promise<void>>();
  #end = EMPTY_JOURNAL;
  #checksum = "";
  #fd: number | undefined;

  /** Takes the lock. Call `stored`, and then `beginWriting`. */
  constructor(workDir: string, takeOver: boolean | undefined) {
    this.workDir = workDir;
    const created = mkdirSync(workDir, { recursive: true, mode: PRIVATE_DIRECTORY });
    if (!created && namesIn(workDir).length === 0) makePrivate(workDir);
    this.#lock = acquireLock(workDir, { beforeTakeOver: takeOver ? () => markTakeOver(workDir) : undefined });
  }

  /** The events so far, once any displaced owner can add no more. */
  async *stored(formatVersion?: number): AsyncGenerator<Event> {
    if (needsFencing(this.workDir)) await fenceJournal(this.workDir, this.#lock.assertHeld);
    for await (const { event, end } of existsSync(this.#path) ? readJournal<Event>(this.#path, formatVersion) : []) {
      this.#end = end;
      yield event;
    }
  }

  /** Cuts off a torn last line. Ownership is checked with the file open, since a later owner replaces the file. */
  beginWriting(): void {
    const { bytes, lacksNewline, checksum } = this.#end;
    this.#fd = openSync(this.#path, "a", PRIVATE_FILE);
    this.#checksum = checksum;
    this.#lock.assertHeld();
    if (fstatSync(this.#fd).size > bytes) {
      // Windows does not truncate a file through a descriptor that was opened for appending.
      const fd = openSync(this.#path, "r+");
      try {
        this.#lock.assertHeld();
        ftruncateSync(fd, bytes);
      } finally {
        closeSync(fd);
      }
    }
    if (lacksNewline) writeFileSync(this.#fd, "\n");
  }

  get broken(): AbortSignal {
    return this.#broken.signal;
  }

  assertOwner(): void {
    this.guarded(() => this.#lock.assertHeld());
  }

  write(event: Event): Event {
    this.assertOwner();
    return this.guarded(() => {
      const { text, json, checksum } = encodeLine(event, this.#checksum);
      writeFileSync(this.#fd as number, text);
      this.#checksum = checksum;
      return JSON.parse(json);
    });
  }

  /** Syncs off the main thread, so that other sprints in this process go on meanwhile. */
  async sync(): Promise<void> {
    if (this.#fd !== undefined) {
      const sync = syncData(this.#fd).catch((error) => this.#broken.abort(unwritable(this.workDir, error)));
      this.#syncs.add(sync);
      await sync;
      this.#syncs.delete(sync);
    }
    this.broken.throwIfAborted();
  }

  /** Closes the file, and keeps the lock. */
  async stopWriting(): Promise<void> {
    const fd = this.#fd;
    this.#fd = undefined;
    await Promise.all(this.#syncs);
    if (fd !== undefined) closeSync(fd);
  }

  async close(): Promise<void> {
    try {
      await this.stopWriting();
    } finally {
      this.#lock.release();
    }
  }

  /** After a write has failed, nothing more is written: it would follow a torn line. */
  protected guarded<T>(write: () => T): T {
    this.broken.throwIfAborted();
    try {
      return write();
    } catch (error) {
      this.#broken.abort(unwritable(this.workDir, error));
      throw this.broken.reason;
    }
  }

  get #path(): string {
    return join(this.workDir, JOURNAL);
  }
}

/** Only takes rights away. A directory that is someone else's, such as a mounted volume, stays as it is. */
function makePrivate(directory: string): void {
  try {
    chmodSync(directory, statSync(directory).mode & PRIVATE_DIRECTORY);
  } catch (error) {
    if (errnoOf(error) !== "EPERM") throw error;
  }
}
