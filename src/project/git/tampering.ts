import type { Head } from "../../workspace/git/status.js";
import type { Repository } from "./repository.js";

/** What a sprint did that only the harness may do. `commits` are the tips of the commits that it made. */
export type Tampering =
  | { kind: "none" }
  /** It changed the feature list, in the files or in a commit. */
  | { kind: "list-changed"; commits: string[] }
  | { kind: "committed"; commits: string[] };

/** Both HEAD and the project's branch are looked at, since a generator may have committed and then switched. */
async function newTips(repository: Repository, found: Head): Promise<string[]> {
  const { commit, branch } = repository.head;
  const branchTip = branch
    ? await repository.git.ask(["rev-parse", "--quiet", "--verify", `refs/heads/${branch}`])
    : undefined;
  return [...new Set([found.commit, branchTip])].filter((tip): tip is string => !!tip && tip !== commit);
}

export async function findTampering(
  repository: Repository,
  found: Head,
  list: { path: string; isEdited: boolean },
): Promise<Tampering> {
  const commits = await newTips(repository, found);
  if (list.isEdited) return { kind: "list-changed", commits };
  for (const tip of commits) {
    if (await repository.touches(tip, list.path)) return { kind: "list-changed", commits };
  }
  return commits.length > 0 ? { kind: "committed", commits } : { kind: "none" };
}
