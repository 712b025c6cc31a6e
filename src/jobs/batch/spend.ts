import type { InStore } from "../../core/store.js";
import { addUsage, NO_USAGE, type UsageTotal } from "../../core/usage.js";
import { readEvents } from "../../sprint/read-sprint.js";

/** What a journal records, as far as it can be read. Running or reading the item is what reports damage. */
export async function usageIn(sprint: string | InStore): Promise<UsageTotal> {
  let total = NO_USAGE;
  try {
    for await (const event of readEvents(sprint)) {
      if (event.type === "usage" || event.type === "purged") total = addUsage(total, event.usage);
    }
  } catch {
    // The events before the damage still count.
  }
  return total;
}

/** The cost of everything under a root. The cost under each name only grows, so the highest figure reported is the latest. */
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
}
