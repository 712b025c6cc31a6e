export { type SprintClient, type SprintClientOptions, sprintClient } from "./client.js";
export type { JobStatus } from "./protocol.js";
export { createSprintWorker, type SprintWorkerOptions, sprintWorkflowsPath } from "./worker.js";
