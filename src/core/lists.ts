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

/** The first `most` lines, and then one that counts the rest. */
export function firstFew(lines: readonly string[], most: number): string[] {
  return lines.length > most ? [...lines.slice(0, most), `and ${lines.length - most} more`] : [...lines];
}

/** `Map.groupBy`, which Node 20 lacks. */
export function groupBy<Item, Key>(items: readonly Item[], keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.has(key)) groups.set(key, []);
    groups.get(key)?.push(item);
  }
  return groups;
}

/** The index of the last number that is not above `value`, in a list that rises. It is -1 if there is none. */
export function lastIndexUpTo(rising: readonly number[], value: number): number {
  let [low, high] = [0, rising.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if ((rising[middle] as number) <= value) low = middle + 1;
    else high = middle;
  }
  return low - 1;
}
