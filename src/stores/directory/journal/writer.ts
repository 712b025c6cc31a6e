import { closeSync, fdatasync, fstatSync, ftruncateSync, openSync, writeFileSync } from "node:fs";
import { promisify } from "node:util";
import type { EventBody, SprintEvent } from "../../../core/journal/events.js";
import { encodeLine } from "./line.js";
import type { JournalEnd } from "./reader.js";

const syncData = promisify(fdatasync);

/** Appends to a journal that the caller owns. An appended event survives a kill; a synced one, a power cut too. */
export class JournalWriter<Body extends object = EventBody> {
  readonly #fd: number;
  readonly #syncs = new Set<Promise<void>>();
  #seq: number;
  #checksum: string;

  /** Ownership is checked with the file open: a later owner replaces the file, so nothing we then do can reach theirs. */
  constructor(path: string, end: JournalEnd, assertOwner: () => void = () => {}) {
    this.#fd = openSync(path, "a", 0o600);
    this.#seq = end.seq;
    this.#checksum = end.checksum;
    try {
      assertOwner();
      if (fstatSync(this.#fd).size > end.bytes) cutOff(path, end.bytes, assertOwner);
      if (end.lacksNewline) writeFileSync(this.#fd, "\n");
    } catch (error) {
      closeSync(this.#fd);
      throw error;
    }
  }

  /** Returns the event as a reader will see it, so that a first run and a resumed one fold the same values. */
  append(body: Body, activeMs: number): Body & Pick<SprintEvent, "seq" | "time" | "activeMs"> {
    const event = { seq: this.#seq + 1, time: new Date().toISOString(), activeMs, ...body };
    const line = encodeLine(event, this.#checksum);
    writeFileSync(this.#fd, line.text);
    this.#seq = event.seq;
    this.#checksum = line.checksum;
    return JSON.parse(line.json);
  }

  /** Off the main thread, so that other sprints in this process go on meanwhile. */
  sync(): Promise<void> {
    const sync = syncData(this.#fd).finally(() => this.#syncs.delete(sync));
    this.#syncs.add(sync);
    return sync;
  }

  async close(): Promise<void> {
    await Promise.allSettled(this.#syncs);
    closeSync(this.#fd);
  }
}

// Through its own descriptor: Windows does not truncate one that was opened for appending.
function cutOff(path: string, bytes: number, assertOwner: () => void): void {
  const fd = openSync(path, "r+");
  try {
    assertOwner();
    ftruncateSync(fd, bytes);
  } finally {
    closeSync(fd);
  }
}
