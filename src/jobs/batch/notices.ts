import { randomUUID } from "node:crypto";
import { closeSync, fstatSync, openSync, readSync, writeSync } from "node:fs";
import { basename, join } from "node:path";
import pMap from "p-map";
import * as z from "zod";
import type { InStore } from "../../core/store.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import { type Address, sprintAt } from "../../sprint/place.js";
import { readEvents } from "../../sprint/read-sprint.js";
import { unwritable } from "../../stores/directory/layout.js";
import { PRIVATE_FILE } from "../../system/files/work-dir.js";
import { listItems } from "./item-files.js";
import { NOTICES } from "./root.js";

/** All that an item, or a call, has cost so far, so that reading it twice, or late, does no harm. */
const costSchema = z.object({ name: z.string(), costUsd: z.number() });
const holdSchema = z.object({ holdUntil: z.number(), waitMs: z.number().optional(), from: z.string().optional() });
const noticeSchema = z.union([costSchema, holdSchema]);

export type Cost = z.output<typeof costSchema>;
export type Hold = z.output<typeof holdSchema>;
type Notice = Cost | Hold;

/** How the processes that share a batch tell each other of spend and rate limits. */
export interface Notices {
  /** What was spent before this call, where `fresh` does not say. */
  earlierCosts?: (signal: AbortSignal | undefined) => Promise<Cost[]>;
  /** Returns what it posted. */
  postCost: (workDir: string, itemCostUsd: number, addedUsd: number) => Cost;
  postHold: (hold: Hold) => void;
  /** Those posted since the last call, by any process. */
  fresh: () => Notice[] | Promise<Notice[]>;
  close: () => void | Promise<void>;
}

/** What a journal records, as far as it can be read. Running or reading the item is what reports damage. */
export async function usageIn(item: Address): Promise<UsageTotal> {
  let total = NO_USAGE;
  try {
    for await (const event of readEvents(sprintAt(item))) {
      if (event.type === "usage" || event.type === "purged") total = addUsage(total, event.usage);
    }
  } catch {
    // The events before the damage still count.
  }
  return total;
}

/** Each process reads only what was posted since it started, and the rest from the journals, so nothing is synced. */
export class FileNotices implements Notices {
  readonly #root: string;
  readonly #fd: number;
  #position: number;

  constructor(root: string) {
    this.#root = root;
    try {
      this.#fd = openSync(join(root, NOTICES), "a+", PRIVATE_FILE);
      this.#position = fstatSync(this.#fd).size;
    } catch (error) {
      throw unwritable(root, error);
    }
  }

  async earlierCosts(signal: AbortSignal | undefined): Promise<Cost[]> {
    const read = async ({ workDir }: Address): Promise<Cost> => ({
      name: basename(workDir),
      costUsd: signal?.aborted ? 0 : (await usageIn({ workDir })).costUsd,
    });
    return pMap(await listItems(this.#root), read, { concurrency: 8 });
  }

  postCost(workDir: string, costUsd: number): Cost {
    const cost = { name: basename(workDir), costUsd };
    this.#post(cost);
    return cost;
  }

  postHold(hold: Hold): void {
    this.#post(hold);
  }

  fresh(): Notice[] {
    const unread = Buffer.alloc(Math.max(0, fstatSync(this.#fd).size - this.#position));
    readSync(this.#fd, unread, { position: this.#position });
    // A line that is still being written is left for the next call.
    const end = unread.lastIndexOf("\n") + 1;
    this.#position += end;
    return unread.toString("utf8", 0, end).split("\n").filter(Boolean).flatMap(parseNotice);
  }

  close(): void {
    closeSync(this.#fd);
  }

  #post(notice: Notice): void {
    try {
      // The first line end keeps it apart from a line that a crash left torn.
      writeSync(this.#fd, `\n${JSON.stringify(notice)}\n`);
    } catch {
      // The disk is full. The item's own journal fails next, and says so.
    }
  }
}

function parseNotice(line: string): Notice[] {
  try {
    return [noticeSchema.parse(JSON.parse(line))];
  } catch {
    return [];
  }
}

/**
 * A store gives all of a sprint's messages at once, so there must be few. Each call keeps one, with all that it has
 * spent and its latest hold, and replaces it when either changes. It stays for good, and their sum is the batch's spend.
 */
export class StoreNotices implements Notices {
  readonly #head: InStore;
  readonly #own: Cost & { hold?: Hold } = { name: randomUUID(), costUsd: 0 };
  #isPosted = true;
  /** The ids of the messages that were read last. */
  #seen = new Set<string>();
  /** The latest hold of each call. */
  readonly #holds = new Map<string, number>();
  #unread: Notice[] = [];
  #latest: Promise<unknown> = Promise.resolve();
  #next: Promise<void> | undefined;

  constructor(head: InStore) {
    this.#head = head;
  }

  postCost(_workDir: string, _itemCostUsd: number, addedUsd: number): Cost {
    const own = this.#own;
    own.costUsd = addUsage({ ...NO_USAGE, costUsd: own.costUsd }, { costUsd: addedUsd }).costUsd;
    this.#postSoon();
    return { name: own.name, costUsd: own.costUsd };
  }

  postHold(hold: Hold): void {
    if (hold.holdUntil <= (this.#own.hold?.holdUntil ?? 0)) return;
    this.#own.hold = hold;
    this.#postSoon();
  }

  async fresh(): Promise<Notice[]> {
    await this.#exchangeSoon();
    return this.#unread.splice(0);
  }

  async close(): Promise<void> {
    await this.#latest;
    if (!this.#isPosted) await this.#exchangeSoon().catch(() => {});
  }

  #postSoon(): void {
    this.#isPosted = false;
    // If the store is down, the next exchange posts it.
    this.#exchangeSoon().catch(() => {});
  }

  /** One runs at a time, and all who ask meanwhile share the next. */
  #exchangeSoon(): Promise<void> {
    this.#next ??= this.#latest.then(() => {
      this.#next = undefined;
      return this.#exchange();
    });
    this.#latest = this.#next.catch(() => {});
    return this.#next;
  }

  async #exchange(): Promise<void> {
    const { store, id } = this.#head;
    if (!this.#isPosted) {
      this.#isPosted = true;
      await store.post(id, { id: randomUUID(), ...this.#own }).catch((error) => {
        this.#isPosted = false;
        throw error;
      });
    }
    const messages = await store.messages(id);
    for (const message of messages) if (!this.#seen.has(message.id)) this.#take(message);
    this.#seen = new Set(messages.map((message) => message.id));
    const own = messages.filter(({ name }) => name === this.#own.name);
    own.sort((a, b) => Number(a.costUsd) - Number(b.costUsd));
    for (const earlier of own.slice(0, -1)) await store.removeMessage(id, earlier.id);
  }

  #take(message: Record<string, unknown>): void {
    const [cost, hold] = [costSchema.safeParse(message).data, holdSchema.safeParse(message.hold).data];
    if (!cost) return;
    this.#unread.push(cost);
    if (!hold || this.#holds.get(cost.name) === hold.holdUntil) return;
    this.#holds.set(cost.name, hold.holdUntil);
    this.#unread.push(hold);
  }
}
