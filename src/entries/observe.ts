export { formatStatus } from "../views/format-status.js";
export {
  type BatchProgressListener,
  type BatchProgressOptions,
  batchProgress,
} from "../views/progress/batch-progress.js";
export { type ProgressListener, type ProgressOptions, progress } from "../views/progress/progress.js";
export { type ReportOptions, writeReport } from "../views/report/write-report.js";
export type { SpotChecks } from "../views/spot-checks.js";
export { type BatchStatus, type ProjectStatus, readStatus, type SprintStatus, type Status } from "../views/status.js";
export type { ViewOptions, Where } from "../views/target.js";
export { type TracesListener, type TracesOptions, traces } from "../views/traces.js";
