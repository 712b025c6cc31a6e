import { join, posix } from "node:path";
import { CURRENT_TASK, HISTORY, PROGRESS } from "../workspace/project-notes.js";

// In the project, relative to its top.
export const LIST_PATHS = ["feature_list.json", "prd.json", "scripts/ralph/prd.json"] as const;
/** A project may have these for other ends, so they count only where there is no brief to plan from. */
export const OTHER_LIST_PATHS = [
  ...[".taskmaster/tasks/tasks.json", "tasks/tasks.json", "tasks.json"],
  ...["tasks.md", "fix_plan.md", "@fix_plan.md", ".ralph/fix_plan.md"],
];
export const INIT_SCRIPT = "init.sh";
export { CURRENT_TASK, HISTORY, PROGRESS };

/** Where ralph has its agents keep notes, if the list is one of ralph's. */
export function ralphProgressOf(listPath: string): string | undefined {
  return listPath.endsWith("prd.json") ? posix.join(posix.dirname(listPath), "progress.txt") : undefined;
}

export function isTaskFile(path: string): boolean {
  return path === CURRENT_TASK || /^tasks\/history\/\d{4}-\d\d-\d\d-[^/]+\.md$/.test(path);
}

/** In the git directory, where no snapshot, commit or `git clean` reaches. */
export const stateDirOf = (gitDir: string): string => join(gitDir, "harness-kit");

export const workDirOf = (stateDir: string, name: string): string => join(stateDir, "sprints", name);
