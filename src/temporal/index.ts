export { type SprintClient, type SprintClientOptions, sprintClient } from "./client.js";
export type { JobStatus } from "./protocol.js";
export {
  type SprintWorkerOptions,
  type StoredSprintWorkerOptions,
  sprintWorker,
  sprintWorkflowsPath,
} from "./worker.js";
