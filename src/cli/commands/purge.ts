import { join } from "node:path";
import { type HarnessError, purgeSprint } from "../../entries/index.js";
import { readStatus } from "../../entries/observe.js";
import { directoryStore } from "../../entries/stores.js";
import { Misuse, say } from "../output.js";
import { storeFor } from "../store.js";

export async function purge(dir: string, { item }: { item?: string }): Promise<void> {
  const store = await storeFor(dir);
  if (item === undefined) {
    const { kind } = await readStatus(dir, { store });
    if (kind !== "sprint") throw new Misuse(`This is a ${kind}. Name a sprint, or a batch and one --item of it.`);
    await purgeSprint(dir, { store });
  } else {
    const sprint = store ? { store, root: dir, id: item } : directoryStore(join(dir, "sprints")).workDirOf(item);
    await purgeSprint(sprint).catch((error: HarnessError) => {
      if (error.code !== "NOT_FOUND") throw error;
      throw new Misuse(`${dir} is no batch in which an item ${JSON.stringify(item)} has begun.`);
    });
  }
  say(`Purged ${item ?? dir}. Only its status, hashes and usage are left.`);
}
