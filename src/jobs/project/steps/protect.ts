import { join } from "node:path";
import { nameSome } from "../../../core/text.js";
import { PROTECTED } from "../../../system/files/work-dir.js";
import { pathsIn } from "../../../workspace/git/trees.js";
import { TESTS_ONLY } from "../../../workspace/protect/options.js";
import { Protection } from "../../../workspace/protect/protection.js";
import { Guard } from "../../../workspace/protect/roles.js";
import type { Run } from "../run.js";
import { firstCommitOf } from "./review.js";

/** Task Master's state.json chooses which of its lists is read, so a change to that file could end the project early. */
const TASK_MASTER_LIST = /^(.*\.taskmaster)\/tasks\/[^/]+$/;

const recordDirOf = ({ stateDir }: Run): string => join(stateDir, PROTECTED);

/**
 * Protects the tests of the last good commit, and the settings that were there when the project began, as that commit
 * has them, so a person's commits count. Call it while the files are those of that commit. Undefined if nothing is protected.
 */
export async function openGuard(run: Run, isResumed: boolean): Promise<Guard | undefined> {
  const { settings, repository, worktree } = run;
  const home = TASK_MASTER_LIST.exec(worktree.listPath)?.[1];
  if (settings.protect === false && !home) return undefined;
  const given = settings.protect || { ...TESTS_ONLY, defaults: settings.protect !== false };
  const list = (commit: string) => pathsIn(repository.git, commit);
  // A person may have rewritten the history since the first commit.
  const startPaths = await list(firstCommitOf(run) ?? repository.baseTree).catch(() => list(repository.baseTree));

  await Protection.forget(recordDirOf(run), "files");
  // No commit holds the packages, and a generator that was interrupted may have changed them.
  if (!isResumed) await Protection.forget(recordDirOf(run), "packages");
  const guard = new Guard({
    scope: { ...given, paths: [...given.paths, ...(home ? [`${home}/state.json`] : [])] },
    recordDir: recordDirOf(run),
    startPaths,
    onRestored: (paths, keptIn) => {
      const message = `Protected paths were changed, and were put back: ${nameSome(paths)}.`;
      return repository.report("tampering-undone", message, keptIn);
    },
  });
  await guard.open(settings.dir, true);
  return guard;
}

/** The copy of the packages is large, and only a sprint that is still open needs it. */
export async function closeGuard(run: Run): Promise<void> {
  if (!run.state.open) await Protection.forget(recordDirOf(run), "packages");
}
