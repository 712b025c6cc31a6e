import type { Ending, SprintEvent } from "./journal/events.js";

/** How a sprint stands by its events alone. `running` is any sprint that no call has ended and no answer awaits. */
export interface StoredStatus {
  status: Ending["status"] | "ready" | "running";
  reason?: Ending["reason"];
}

/** A sprint in a list. It is `interrupted` when it is unfinished and has no owner. */
export interface ListedSprint {
  id: string;
  status: StoredStatus["status"] | "interrupted";
  reason?: Ending["reason"];
  /** The time of its last event, or of its purge. */
  updatedAt: string;
}

/** Which sprints to list. */
export interface SprintQuery {
  status?: ListedSprint["status"];
  /** "needs-human" gives the queue of sprints that wait for a person. */
  reason?: Ending["reason"];
  /** Only the ids that start with it. */
  prefix?: string;
  /** Default: all. */
  limit?: number;
  /** How many to skip. Default: 0. */
  offset?: number;
}

/** The process that holds a sprint. */
export interface SprintOwner {
  host: string;
  pid: number;
  since: string;
}

/** Plain JSON that anyone may leave for a sprint's owner, such as a note from `guideSprint`. */
export interface StoreMessage {
  /** Unique, and made of letters, digits and hyphens. */
  id: string;
  [field: string]: unknown;
}

/** The right to append to one sprint. The store keeps it alive until `release`. */
export interface Lease {
  /**
   * Stores events durably, with the status that they lead to. It is never called while an earlier call is under way.
   * Events that it already has are skipped, since a call that threw is made again. It throws `WORKDIR_LOCKED`, and
   * stores nothing, if the lease has passed on or the first `seq` would leave a gap.
   */
  append: (events: readonly SprintEvent[], status: StoredStatus) => Promise<void>;
  /**
   * Puts these events in the place of all that are stored, and removes the messages, in one step. It throws
   * `WORKDIR_LOCKED` if the lease has passed on. Only `purgeSprint` needs it.
   */
  replace?: (events: readonly SprintEvent[]) => Promise<void>;
  release: () => Promise<void>;
  /** Aborts when the store learns that the lease has passed on, so that the step under way is stopped early. */
  signal?: AbortSignal;
  /** How long it lasts with no renewal. A write is tried for that long while the store is down. Default: 20000. */
  durationMs?: number;
}

/** Keeps sprints by id. An id is any string. A store that cannot be reached throws `STORE_UNAVAILABLE`. */
export interface SprintStore {
  /** Makes the caller the id's one owner, or throws `WORKDIR_LOCKED` while another has it. */
  acquire: (id: string) => Promise<Lease>;
  /** The events with a `seq` above `after`, in order. An unknown id has none. */
  read: (id: string, after?: number) => AsyncIterable<SprintEvent>;
  owner: (id: string) => Promise<SprintOwner | undefined>;
  /** The sprints that have events, oldest first. */
  list: (query?: SprintQuery) => Promise<ListedSprint[]>;
  /** Removes a sprint for good, and resolves to whether there was one. Throws `WORKDIR_LOCKED` while it has an owner. */
  delete: (id: string) => Promise<boolean>;
  /** Durably leaves a message with a sprint that has events. It needs no lease. */
  post: (id: string, message: StoreMessage) => Promise<void>;
  /** Oldest first. */
  messages: (id: string) => Promise<StoreMessage[]>;
  removeMessage: (id: string, messageId: string) => Promise<void>;
  /** For a store that gives each sprint a work directory, so that it can work on files. */
  workDirOf?: (id: string) => string;
}

/** A sprint in a store. It stands in place of a `workDir`. */
export interface InStore {
  store: SprintStore;
  id: string;
  /** The name of a batch, of which `id` then names an item. */
  root?: string;
}

/** The option of each function that reads a batch or a sprint by its directory. */
export interface StoreOption {
  /** The batch's `root`, or the sprint's id, then stands in place of the directory. Default: none. */
  store?: SprintStore;
}
