import { existsSync } from "node:fs";
import { join } from "node:path";
import type { RepositoryView } from "../../core/roles.js";
import { patchesOf } from "../../workspace/git/patches.js";
import { type Change, changesBetween } from "../../workspace/git/trees.js";
import { ignoredIn } from "../../workspace/git-snapshots/locate.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import { ralphProgressOf } from "../layout.js";
import type { Run } from "../run.js";

/** For an evaluator: the work since the last good commit, without the generator's notes. */
export function repositoryView({ repository, worktree, state }: Run): RepositoryView {
  const { git, baseTree } = repository;
  const { tree, listPath } = worktree;
  const isWork = ({ path }: Change) => !leadsToNotes(path) && path !== listPath && path !== ralphProgressOf(listPath);
  const ignoredInSubmodule = async (path: string): Promise<string[]> => {
    const names = existsSync(join(git.dir, path, ".git")) ? await ignoredIn(join(git.dir, path)) : [];
    return names.map((name) => `${path}/${name}`);
  };
  return {
    changes: async () => patchesOf(git, (await changesBetween(git, baseTree, tree)).filter(isWork)),
    // Asked anew, since init.sh or an earlier check may have made more.
    ignored: async () => {
      const [status, submodules] = await Promise.all([repository.status(), repository.submodules()]);
      const nested = await Promise.all(submodules.map(ignoredInSubmodule));
      return [...new Set([...status.ignored, ...worktree.personalIgnored, ...nested.flat()])];
    },
    earlierWork: async () => {
      const first = state.sprints.find(({ base }) => base !== undefined)?.base ?? baseTree;
      // A person may have rewritten the history since.
      const changes = await changesBetween(git, first, baseTree).catch(() => []);
      return changes.filter((change) => change.after && isWork(change)).map(({ path }) => path);
    },
  };
}
