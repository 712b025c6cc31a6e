// Where a project keeps the generator's reasoning, relative to its top. The project layer writes these, and the
// judge's file tools and the browser keep away from them.
export const PROGRESS = "claude-progress.txt";
export const CURRENT_TASK = "tasks/current-task.md";
export const HISTORY = "tasks/history";

/** At any depth and in any letter case, for a path with forward slashes. */
export function leadsToNotes(path: string): boolean {
  const rooted = `/${path.toLowerCase()}`;
  const isHistory = rooted.includes(`/${HISTORY}/`) && rooted.endsWith(".md");
  return isHistory || rooted.endsWith(`/${PROGRESS}`) || rooted.endsWith(`/${CURRENT_TASK}`);
}
