export { type SprintClient, type SprintClientOptions, sprintClient } from "../jobs/temporal/client.js";
export type { JobStatus } from "../jobs/temporal/protocol.js";
export {
  type SprintWorkerOptions,
  type StoredSprintWorkerOptions,
  sprintWorker,
  sprintWorkflowsPath,
} from "../jobs/temporal/worker.js";
