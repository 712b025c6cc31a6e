import { resolve } from "node:path";
import { parseOptions } from "../core/validate.js";
import { Batch } from "./batch.js";
import { type BatchOptions, type BatchResult, itemsSchema, optionsSchema } from "./options.js";
import { openRoot } from "./root.js";
import { Scheduler } from "./scheduler.js";

/**
 * Runs one sprint for each item, each in its own directory under `root`. `items` is read lazily. Running it again
 * skips what is finished, and several processes can share a `root` and split the work.
 *
 * An item's throw makes it `errored` and stops no other. An early end, a throw from `items` included, is returned
 * in `stopped`. It throws only for bad options or a `root` that cannot be used, before it reads any item.
 */
export async function runBatch<Item, Output>(
  items: Iterable<Item> | AsyncIterable<Item>,
  options: BatchOptions<Item, Output>,
): Promise<BatchResult> {
  parseOptions("runBatch", itemsSchema, items, "items");
  const settings = parseOptions("runBatch", optionsSchema, options);
  const root = resolve(settings.root);
  await openRoot(root);
  const batch = new Batch({ ...settings, root });
  try {
    await batch.start();
    return await new Scheduler(batch, items).run();
  } finally {
    batch.close();
  }
}
