// Where a project keeps the generator's reasoning, relative to its top. The project layer writes these, and the
// judge's file tools and the browser keep away from them.
import { posix } from "node:path";

export const PROGRESS = "claude-progress.txt";
export const CURRENT_TASK = "tasks/current-task.md";
export const HISTORY = "tasks/history";

/** Whether a path with forward slashes ends in one of the notes, at any depth and in any letter case. */
export function leadsToNotes(path: string): boolean {
  const rooted = `/${path.toLowerCase()}`;
  const isHistory = rooted.includes(`/${HISTORY}/`) && rooted.endsWith(".md");
  return isHistory || rooted.endsWith(`/${PROGRESS}`) || rooted.endsWith(`/${CURRENT_TASK}`);
}

/** Where ralph has its agents keep notes, if the list is one of ralph's. */
export function ralphProgressOf(listPath: string): string | undefined {
  return listPath.endsWith("prd.json") ? posix.join(posix.dirname(listPath), "progress.txt") : undefined;
}

export function isTaskFile(path: string): boolean {
  return path === CURRENT_TASK || /^tasks\/history\/\d{4}-\d\d-\d\d-[^/]+\.md$/.test(path);
}
