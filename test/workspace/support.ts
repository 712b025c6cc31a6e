import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { check, runSprint } from "harness-kit";
import { filesIn } from "../core/helpers.js";
import { initRepository, write } from "../project/support.js";
import { tempDir } from "../support/temp.js";

export { commitAll, git, has, read, write } from "../project/support.js";

export const contract = { objective: "Fix it", criteria: [{ id: "works", description: "It works" }] };

export function folderWith(files: Record<string, string> = {}) {
  const dir = join(tempDir(), "my files");
  mkdirSync(dir);
  for (const [path, text] of Object.entries(files)) write(dir, path, text);
  return dir;
}

export function repositoryWith(files: Record<string, string> = { "a.txt": "start" }) {
  return initRepository(folderWith(files));
}

/** A sprint on `outputDir` whose attempts run `steps` in turn. By default all fail, so it ends on the first. */
export function sprintOn(outputDir: string | undefined, steps: ((dir: string) => unknown)[], judge = (_dir) => false) {
  return {
    workDir: join(tempDir(), "work"),
    outputDir,
    contract,
    limits: { maxAttempts: steps.length },
    retry: { retries: 0 },
    generator: {
      generate: async (task) => {
        await steps[task.attempt - 1]?.(task.outputDir);
        return { output: null };
      },
    },
    evaluator: check((_, submission) => judge(submission.outputDir)),
  };
}

export const runOn = (...args: Parameters<typeof sprintOn>) => runSprint(sprintOn(...args));

/** What the result says was kept, as `{ reason: { path: text } }`. */
export function keptBy({ kept = [] }) {
  const byReason = {};
  for (const { reason, path } of kept) byReason[reason] = { ...byReason[reason], ...filesIn(path) };
  return byReason;
}
