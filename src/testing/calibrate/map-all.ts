import pMap from "p-map";

/** `pMap`, except that after a throw it waits for the calls under way, so that none outlives the rejection. */
export async function mapAll<Item, Result>(
  items: readonly Item[],
  concurrency: number,
  map: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const thrown: unknown[] = [];
  const unlessBroken = (item: Item) => (thrown.length > 0 ? undefined : map(item).catch((error) => thrown.push(error)));
  const results = await pMap(items, unlessBroken, { concurrency });
  if (thrown.length > 0) throw thrown[0];
  return results as Result[];
}
