import { purgeSprint, readBatch } from "../../entries/index.js";
import { readStatus } from "../../entries/observe.js";
import { Misuse, say } from "../output.js";
import { storeFor } from "../store.js";

export async function purge(dir: string, { item }: { item?: string }): Promise<void> {
  const store = await storeFor(dir);
  const { kind } = await readStatus(dir, { store });
  if (kind === "project") throw new Misuse(`${dir} is a project. Only a sprint or an item of a batch can be purged.`);
  if (kind === "sprint" && item !== undefined) throw new Misuse("--item is for a batch, and this is a sprint.");
  if (kind === "batch" && item === undefined)
    throw new Misuse("This is a batch, so add --item with the id of an item.");
  let workDir = kind === "sprint" ? dir : undefined;
  if (!workDir) for await (const found of readBatch(dir, { store })) if (found.id === item) workDir = found.workDir;
  if (!workDir) throw new Misuse(`No item ${JSON.stringify(item)} has begun in this batch.`);
  await purgeSprint(workDir, { store });
  say(`Purged ${item ?? dir}. Only its status, hashes and usage are left.`);
}
