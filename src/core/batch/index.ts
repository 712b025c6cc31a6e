export { type BatchItem, readBatch } from "./read-batch.js";
