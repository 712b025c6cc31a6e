import { join } from "node:path";

export { CURRENT_TASK, HISTORY, isTaskFile, PROGRESS, ralphProgressOf } from "../../workspace/project-notes.js";

// In the project, relative to its top.
export const LIST_PATHS = ["feature_list.json", "prd.json", "scripts/ralph/prd.json"] as const;
/** A project may have these for other ends, so they count only where there is no brief to plan from. */
export const OTHER_LIST_PATHS = [
  ...[".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"],
  ...["tasks.md", "fix_plan.md", "@fix_plan.md", ".ralph/fix_plan.md"],
];
export const INIT_SCRIPT = "init.sh";

/** In the git directory, where no snapshot, commit or `git clean` reaches. */
export const stateDirOf = (gitDir: string): string => join(gitDir, "harness-kit");

export const workDirOf = (stateDir: string, name: string): string => join(stateDir, "sprints", name);
