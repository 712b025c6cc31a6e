export type {
  InStore,
  Lease,
  ListedSprint,
  SprintOwner,
  SprintQuery,
  SprintStore,
  StoredStatus,
  StoreMessage,
  StoreOption,
} from "../core/store.js";
export { directoryStore } from "../stores/directory/directory-store.js";
export { memoryStore } from "../stores/memory.js";
export { type PostgresStoreOptions, postgresStore } from "../stores/postgres/postgres-store.js";
export type { PostgresPool } from "../stores/postgres/tables.js";
