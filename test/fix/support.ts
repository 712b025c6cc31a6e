import { execSync } from "node:child_process";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Task } from "harness-kit";
import { type FixOptions, runFix } from "harness-kit/project";
import { onTestFinished, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import { git } from "../workspace/support.js";

export { commitAll, git, has, read, repositoryWith, write } from "../workspace/support.js";

/** A bug, and a check that costs next to nothing. */
export const SUM = {
  "sum.sh": "echo $(($1 - $2))\n",
  "test/sum.sh": 'test "$(sh sum.sh 2 3)" = 5 || { echo "2 + 3 is not 5"; exit 1; }\n',
  ".gitignore": "node_modules\n.env\n",
};
export const FIX_SUM = "echo 'echo $(($1 + $2))' > sum.sh";

export const sh = (cwd: string, line: string) => execSync(line, { cwd, stdio: "pipe", encoding: "utf8" });

/** Where worktrees go. The result lists those that are there. */
export function ownCache() {
  const dir = tempDir();
  vi.stubEnv("XDG_CACHE_HOME", dir);
  onTestFinished(() => void vi.unstubAllEnvs());
  return () => readdirSync(dir).filter((name) => name.startsWith("harness-kit"));
}

type Step = string | ((task: Task<string>) => unknown);

/** A fix whose attempts run `steps` in turn, each a shell line or a function. */
export function fixOn(dir: string, steps: Step[], options: Partial<FixOptions> = {}) {
  const tasks: Task<string>[] = [];
  const notices: string[] = [];
  const generate = async (task: Task<string>) => {
    tasks.push(task);
    const step = steps[task.attempt - 1] as Step;
    await (typeof step === "string" ? sh(task.outputDir, step) : step(task));
    return { output: "I solved it." };
  };
  const run = (more: Partial<FixOptions> = {}) =>
    runFix({
      dir,
      objective: "Sums are wrong",
      checks: ["sh test/sum.sh"],
      generator: { generate },
      limits: { maxAttempts: steps.length, stallAfter: 99 },
      retry: { retries: 0 },
      onNotice: (notice) => notices.push(notice),
      ...options,
      ...more,
    });
  return { run, tasks, notices, worktrees: ownCache() };
}

/** All that a fix must leave as it was. */
export function stateOf(dir: string) {
  const files = sh(dir, "find . -name .git -prune -o -type f -exec cksum {} + -o -type l -print | sort");
  const stash = existsSync(join(dir, ".git/refs/stash"));
  return { files, stash, git: sh(dir, "cksum .git/index .git/config .git/HEAD"), head: git(dir, "rev-parse", "HEAD") };
}

export const refsOf = (dir: string) => git(dir, "for-each-ref", "--format=%(refname)").split("\n");
export const changedBy = (dir: string, branch = "") =>
  git(dir, "show", "--format=", "--name-status", branch).split("\n");
