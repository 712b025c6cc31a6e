export { type BatchProgressListener, type BatchProgressOptions, batchProgress } from "./progress/batch-progress.js";
export { type ProgressListener, type ProgressOptions, progress } from "./progress/progress.js";
export { type ReportOptions, writeReport } from "./report/write-report.js";
export type { SpotChecks } from "./spot-checks.js";
export { formatStatus } from "./status/format-status.js";
export { readStatus } from "./status/read-status.js";
export type { BatchStatus, ProjectStatus, SprintStatus, Status } from "./status/types.js";
export { type TracesListener, type TracesOptions, traces } from "./traces.js";
