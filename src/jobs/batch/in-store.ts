import pRetry from "p-retry";
import { failureOf } from "../../core/errors.js";
import type { SprintStore } from "../../core/store.js";
import { show } from "../../core/validate.js";
import { errorIdOf, headIdOf, inputsIdOf, isItemOf, itemIdIn, ownIdOf } from "../../stores/batch-ids.js";
import { createRecord, keep, readKept, readRecordValue } from "../../stores/records.js";
import type { StoredError } from "./item-files.js";
import { StoreNotices } from "./notices.js";
import { type InputEntry, type InputList, isKnownMarker, MARKER_VALUE } from "./root.js";
import type { ListedItem, Storage } from "./storage.js";

/** Another instance is making the same record, or was killed at it and has a lease that must run out. */
const WHILE_LOCKED = {
  retries: Number.POSITIVE_INFINITY,
  minTimeout: 20,
  maxTimeout: 500,
  maxRetryTime: 120_000,
  shouldRetry: ({ error }: { error: Error }) => failureOf(error).code === "WORKDIR_LOCKED",
};
const INPUTS = "inputs";

async function listItems(store: SprintStore, root: string): Promise<ListedItem[]> {
  const stamps = new Map<string, string>();
  for (const { id, status, updatedAt } of await store.list({ prefix: `${root}/` })) {
    const parent = id.slice(0, id.lastIndexOf("/"));
    const workDir = id === errorIdOf(parent) ? parent : id;
    if (isItemOf(root, workDir)) stamps.set(workDir, `${stamps.get(workDir) ?? ""} ${status} ${updatedAt}`);
  }
  return [...stamps].map(([workDir, stamp]) => ({ workDir, stamp }));
}

/** A batch in any `SprintStore`. docs/formats.md says what goes where. */
export function storageIn(store: SprintStore): Storage {
  const at = (id: string) => ({ store, id });

  async function isBatch(root: string): Promise<boolean> {
    const marker = (await readRecordValue(at(headIdOf(root)))) as Record<string, unknown> | undefined;
    return marker !== undefined && isKnownMarker(`The batch ${show(root)}`, marker);
  }

  return {
    isBatch,
    openRoot: (root) =>
      pRetry(async () => {
        if (await isBatch(root)) return;
        // The marker comes last, so a batch that has it is whole.
        for (const id of [inputsIdOf(root), headIdOf(root)]) await createRecord(at(id), MARKER_VALUE);
      }, WHILE_LOCKED),
    openNotices: (root) => new StoreNotices(at(headIdOf(root))),
    workDirFor: itemIdIn,
    listItems: (root) => listItems(store, root),
    readInputList: (root) => readKept(at(inputsIdOf(root)), INPUTS) as Promise<InputList | undefined>,
    writeInputList: async (root, list) => {
      const entries: InputEntry[] = [];
      for await (const entry of list.entries) entries.push(entry);
      await keep(at(inputsIdOf(root)), INPUTS, { extent: list.extent, entries });
    },
    readId: ownIdOf,
    prepareItem: async (workDir) => {
      if (await readRecordValue(at(errorIdOf(workDir))))
        await pRetry(() => store.delete(errorIdOf(workDir)), WHILE_LOCKED);
    },
    readError: (workDir) => readRecordValue(at(errorIdOf(workDir))) as Promise<StoredError | undefined>,
    writeError: (workDir, error) => createRecord(at(errorIdOf(workDir)), error),
    readKept: (workDir, name) => readKept(at(workDir), name) as Promise<Record<string, unknown> | undefined>,
    keep: (workDir, name, value) => keep(at(workDir), name, value),
    // If the store is down, the next try at the item waits for it.
    isStillOwned: (workDir) => store.owner(workDir).then(Boolean, () => false),
  };
}
