import { join } from "node:path";
import pMap from "p-map";
import { addUsage, NO_USAGE, type UsageTotal } from "../core/usage.js";
import { readEvents } from "../sprint/read-sprint.js";
import { directoryNamesIn } from "./item-files.js";
import { SPRINTS } from "./root.js";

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
