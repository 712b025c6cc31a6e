import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import { join } from "node:path";
import pMap from "p-map";
import * as z from "zod";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import { readEvents } from "../../sprint/read-sprint.js";
import { unwritable } from "../../stores/directory/layout.js";
import { PRIVATE_FILE } from "../../system/files/work-dir.js";
import { directoryNamesIn } from "./item-files.js";
import { NOTICES, SPRINTS } from "./root.js";

/** What a journal records, as far as it can be read. Running or reading the item is what reports damage. */
export async function usageIn(workDir: string): Promise<UsageTotal> {
  let total = NO_USAGE;
  try {
    for await (const event of readEvents(workDir)) {
      if (event.type === "usage" || event.type === "purged") total = addUsage(total, event.usage);
    }
  } catch {
    // The events before the damage still count.
  }
  return total;
}

/** The cost of everything under a root. An item's cost only grows, so the highest figure reported is the latest. */
export class Spend {
  readonly #byName = new Map<string, number>();
  #total = NO_USAGE;

  get costUsd(): number {
    return this.#total.costUsd;
  }

  update(name: string, costUsd: number): void {
    const known = this.#byName.get(name) ?? 0;
    if (costUsd <= known) return;
    this.#byName.set(name, costUsd);
    this.#total = addUsage(this.#total, { costUsd: costUsd - known });
  }

  async readJournals(root: string, signal: AbortSignal | undefined): Promise<void> {
    const read = async (name: string) => {
      if (!signal?.aborted) this.update(name, (await usageIn(join(root, SPRINTS, name))).costUsd);
    };
    await pMap(directoryNamesIn(root), read, { concurrency: 8 });
  }
}

const noticeSchema = z.union([
  /** All that an item has cost so far, so that reading it twice, or late, does no harm. */
  z.object({ name: z.string(), costUsd: z.number() }),
  z.object({ holdUntil: z.number(), waitMs: z.number().optional(), from: z.string().optional() }),
]);

export type Notice = z.output<typeof noticeSchema>;

/**
 * How the processes that share a root tell each other of spend and rate limits. Each reads only what was posted
 * since it started, and learns the rest from the journals, so nothing here needs to survive a crash.
 */
export class Notices {
  readonly #fd: number;
  readonly #buffer = Buffer.alloc(16 * 1024);
  #position: number;
  #unfinishedLine = "";

  constructor(root: string) {
    try {
      this.#fd = openSync(join(root, NOTICES), "a+", PRIVATE_FILE);
      this.#position = fstatSync(this.#fd).size;
    } catch (error) {
      throw unwritable(root, error);
    }
  }

  post(notice: Notice): void {
    try {
      // The first line end keeps it apart from a line that a crash left torn.
      writeSync(this.#fd, `\n${JSON.stringify(notice)}\n`);
    } catch {
      // The disk is full. The item's own journal fails next, and says so.
    }
  }

  /** Those posted since the last call, by any process. */
  *fresh(): Generator<Notice> {
    for (;;) {
      const length = readSync(this.#fd, this.#buffer, 0, this.#buffer.length, this.#position);
      if (length === 0) return;
      this.#position += length;
      const lines = (this.#unfinishedLine + this.#buffer.toString("latin1", 0, length)).split("\n");
      this.#unfinishedLine = lines.pop() as string;
      yield* lines.filter(Boolean).flatMap(parseNotice);
    }
  }

  close(): void {
    closeSync(this.#fd);
  }
}

function parseNotice(line: string): Notice[] {
  try {
    return [noticeSchema.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}
