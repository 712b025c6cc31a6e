export type { CheckOptions, CheckResult, FixOptions, FixResult } from "../jobs/fix/options.js";
export { runCheck } from "../jobs/fix/run-check.js";
export { runFix } from "../jobs/fix/run-fix.js";
export { generatorPlanner, modelPlanner, type PlannerOptions } from "../jobs/project/planning/planners.js";
export { readProject } from "../jobs/project/read-project.js";
export { runProject } from "../jobs/project/run-project.js";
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
} from "../jobs/project/types.js";
export { readBugReport } from "../tasks/bug-report.js";
export type { TaskFile } from "../tasks/contract.js";
export { readFeatureList } from "../tasks/feature-list.js";
export { type ReadTaskOptions, readTask } from "../tasks/read-task.js";
