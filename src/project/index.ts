export type { CheckOptions, CheckResult, FixOptions, FixResult } from "../fix/options.js";
export { runCheck } from "../fix/run-check.js";
export { runFix } from "../fix/run-fix.js";
export type { TaskFile } from "../tasks/contract.js";
export { readFeatureList } from "../tasks/feature-list.js";
export { type ReadTaskOptions, readTask } from "../tasks/read-task.js";
export { generatorPlanner, modelPlanner, type PlannerOptions } from "./planning/planners.js";
export { readProject } from "./read-project.js";
export { runProject } from "./run-project.js";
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
