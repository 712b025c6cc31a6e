import type { SprintStore } from "../../core/store.js";
import { storageIn } from "./in-store.js";
import * as itemFiles from "./item-files.js";
import { FileNotices, type Notices } from "./notices.js";
import * as rootFiles from "./root.js";

export interface ListedItem {
  workDir: string;
  /** Changes whenever the item does. Directories have none, since it would cost a look at each. */
  stamp?: string;
}

/**
 * All that a batch keeps besides its items' journals. In a store, `root` is the batch's name, and `workDir` is the id
 * of an item's sprint.
 */
export interface Storage {
  /** Throws if there is a marker that is not ours, or is too new. */
  isBatch: (root: string) => boolean | Promise<boolean>;
  /** Makes `root` a batch, unless it is one. */
  openRoot: (root: string) => Promise<void>;
  openNotices: (root: string) => Notices;
  workDirFor: (root: string, id: string) => string;
  /** The items that have begun or errored. */
  listItems: (root: string) => Promise<ListedItem[]>;
  /** Undefined until a call has written one. Read its entries once, to the end. */
  readInputList: (root: string) => Promise<rootFiles.InputList | undefined>;
  /** Replaces the list in one step. */
  writeInputList: (root: string, list: rootFiles.InputList) => Promise<void>;
  readId: (workDir: string) => string | undefined;
  /** Records whose place it is, and forgets the last run's error. */
  prepareItem: (workDir: string, id: string) => Promise<void>;
  readError: (workDir: string) => Promise<itemFiles.StoredError | undefined>;
  writeError: (workDir: string, error: itemFiles.StoredError) => Promise<void>;
  /** A value by name, for an item that has begun. A purge deletes it. */
  readKept: (workDir: string, name: string) => Promise<Record<string, unknown> | undefined>;
  keep: (workDir: string, name: string, value: Record<string, unknown>) => Promise<void>;
  /** Whether to go on waiting for an item that another process held. */
  isStillOwned: (workDir: string) => boolean | Promise<boolean>;
}

const DIRECTORIES: Storage = { ...rootFiles, ...itemFiles, openNotices: (root) => new FileNotices(root) };

export const storageOf = (store: SprintStore | undefined): Storage => (store ? storageIn(store) : DIRECTORIES);
