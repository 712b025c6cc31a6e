import { existsSync } from "node:fs";
import { join } from "node:path";
import { leadsToNotes } from "../../core/project-notes.js";
import type { RepositoryView } from "../../core/roles.js";
import { Git, nulSplit } from "../../workspace/git/git.js";
import { patchesOf } from "../../workspace/git/patches.js";
import { changesBetween } from "../../workspace/git/trees.js";
import { ralphProgressOf } from "../layout.js";
import type { Repository } from "./repository.js";
import type { Worktree } from "./worktree.js";

const LIST_IGNORED = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];

/** For an evaluator: the work since the last good commit, without the generator's notes. */
export function repositoryView(repository: Repository, worktree: Worktree): RepositoryView {
  const { git, baseTree } = repository;
  const { tree, listPath } = worktree;
  const ignoredInSubmodule = async (path: string): Promise<string[]> => {
    const dir = join(git.dir, path);
    const listed = existsSync(join(dir, ".git")) && (await new Git(dir, join(dir, ".git")).ask(LIST_IGNORED));
    return nulSplit(listed || "").map((name) => `${path}/${name}`);
  };
  return {
    changes: async () => {
      const all = await changesBetween(git, baseTree, tree);
      return patchesOf(
        git,
        all.filter(({ path }) => !leadsToNotes(path) && path !== ralphProgressOf(listPath)),
      );
    },
    // Asked anew, since init.sh or an earlier check may have made more.
    ignored: async () => {
      const [status, submodules] = await Promise.all([repository.status(), repository.submodules()]);
      const nested = await Promise.all(submodules.map(ignoredInSubmodule));
      return [...new Set([...status.ignored, ...worktree.untouchable, ...nested.flat()])];
    },
  };
}
