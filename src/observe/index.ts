export { formatStatus } from "./format-status.js";
export { type BatchProgressListener, type BatchProgressOptions, batchProgress } from "./progress/batch-progress.js";
export { type ProgressListener, type ProgressOptions, progress } from "./progress/progress.js";
export { type ReportOptions, writeReport } from "./report/write-report.js";
export type { SpotChecks } from "./spot-checks.js";
export { type BatchStatus, type ProjectStatus, readStatus, type SprintStatus, type Status } from "./status.js";
export { type TracesListener, type TracesOptions, traces } from "./traces.js";
