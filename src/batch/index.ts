export type { BatchOptions, BatchOutcome, BatchResult } from "./options.js";
export { type BatchItem, readBatch } from "./read-batch.js";
export { runBatch } from "./run-batch.js";
