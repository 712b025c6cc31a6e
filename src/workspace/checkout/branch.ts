import { type Git, nulSplit } from "../git/git.js";
import { commitOf } from "./source.js";

/** What a later call needs in order to go on with the branch. It is part of a stored format. */
export interface BranchRecord {
  /** The parent of every commit. */
  base: string;
  branch?: string;
  /** The commits that were put on the branch, oldest first. Each is saved here before the branch moves. */
  commits: string[];
}

export const tipOf = (git: Git, branch: string): Promise<string | undefined> => git.resolve(`refs/heads/${branch}`);

/** The fix may move its branch only while nobody else has moved it, and no worktree has it checked out. */
async function mayMoveBranch(git: Git, { branch, commits }: BranchRecord): Promise<boolean> {
  const row =
    branch && (await git.run(["for-each-ref", "--format=%(objectname) %(worktreepath)", `refs/heads/${branch}`]));
  return row === "" || commits.some((commit) => row === `${commit} `);
}

async function freeName(git: Git, slug: string): Promise<string> {
  const taken = new Set((await git.run(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])).split("\n"));
  // Git cannot have both a branch and a folder of that name.
  const first = `${taken.has("fix") ? "fix-" : "fix/"}${slug}`;
  let name = first;
  for (let number = 2; taken.has(name); number++) name = `${first}-${number}`;
  return name;
}

/** Makes `tree` the one commit after the base, on the fix's branch. Safe to repeat after a crash at any point. */
export async function putOnBranch(
  git: Git,
  { tree, message, slug }: { tree: string; message: string; slug: string },
  { record, save }: { record: BranchRecord; save: (change: Partial<BranchRecord>) => Promise<void> },
): Promise<void> {
  const last = record.commits.at(-1);
  const shown = last && (await git.ask(["log", "-1", "--format=%T %B", last, "--"]));
  const isSame = shown?.trim() === `${tree} ${message}`.trim();
  const tip = record.branch && (await tipOf(git, record.branch));
  if (isSame && tip && (tip === last || !record.commits.includes(tip))) return;

  const commit = isSame ? (last as string) : await commitOf(git, tree, record.base, message);
  const keepsName = await mayMoveBranch(git, record);
  const branch = keepsName ? (record.branch as string) : await freeName(git, slug);
  await save({ branch, commits: [...record.commits, commit] });
  await git.run(["update-ref", "-m", "harness-kit fix", `refs/heads/${branch}`, commit, (keepsName && tip) || ""]);
}

/** How many lines the last commit changes in each file. */
export async function summaryOf(
  git: Git,
  { base, commits }: BranchRecord,
): Promise<{ path: string; added: number; removed: number }[]> {
  const last = commits.at(-1);
  const rows = last && (await git.ask(["diff-tree", "-r", "-z", "--numstat", "--no-renames", base, last]));
  return nulSplit(rows ?? "").map((row) => {
    const [added, removed, ...path] = row.split("\t");
    return { path: path.join("\t"), added: Number(added) || 0, removed: Number(removed) || 0 };
  });
}
