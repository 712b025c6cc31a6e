export type {
  InStore,
  Lease,
  ListedSprint,
  SprintOwner,
  SprintQuery,
  SprintStore,
  StoredStatus,
  StoreMessage,
} from "../core/store.js";
export { directoryStore } from "./directory/directory-store.js";
export { memoryStore } from "./memory.js";
export { type PostgresStoreOptions, postgresStore } from "./postgres/postgres-store.js";
export type { PostgresPool } from "./postgres/query.js";
