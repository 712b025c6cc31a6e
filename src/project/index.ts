export type { CheckOptions, CheckResult, FixOptions, FixResult } from "../fix/options.js";
export { runCheck } from "../fix/run-check.js";
export { runFix } from "../fix/run-fix.js";
export { readFeatureList } from "./list/feature-list.js";
export { generatorPlanner, modelPlanner, type PlannerOptions } from "./planning/planners.js";
export { readProject } from "./read-project.js";
export { runProject } from "./run-project.js";
export type { TaskFile } from "./task-file/contract.js";
export { type ReadTaskOptions, readTask } from "./task-file/read-task.js";
export type {
  CommitDraft,
  CommitOptions,
  Feature,
  InitOptions,
  KeptWork,
  PlanBatch,
  PlannedFeature,
  Planner,
  PlanRequest,
  ProjectEvent,
  ProjectFeature,
  ProjectLimits,
  ProjectOptions,
  ProjectRecord,
  ProjectResult,
  ProjectSprint,
  Tampering,
} from "./types.js";
