import type { SprintResult } from "../core/result.js";
import { secretScrubber } from "../core/secrets.js";
import { draftCommit, plainMessage } from "../project/git/commit-message.js";
import { nulSplit } from "../workspace/git/git.js";
import type { FixResult, FixSettings } from "./options.js";
import { type FixRecord, nameOf, tipOf } from "./record.js";
import { commitOf, type Source } from "./source.js";

function messageFor({ objective, checks }: FixSettings, { status }: SprintResult<unknown>): string {
  const [subject = ""] = objective.trim().split("\n", 1);
  const draft = draftCommit({ type: "fix" }, subject);
  const verdict = { passed: "Passed", accepted: "Accepted by a person, without a pass of" }[status as string];
  const body = [
    draft.subject === objective.trim() ? "" : objective,
    `${verdict ?? "Did not pass its review, with"}: ${checks.join("; ")}`,
  ];
  return plainMessage(draftCommit({ type: "fix" }, verdict ? subject : `WIP: ${subject}`, ...body));
}

/** The fix may move its branch only while nobody else has moved it, and no worktree has it checked out. */
async function mayMoveBranch(source: Source, { branch, commits }: FixRecord): Promise<boolean> {
  const row =
    branch &&
    (await source.git.run(["for-each-ref", "--format=%(objectname) %(worktreepath)", `refs/heads/${branch}`]));
  return row === "" || commits.some((commit) => row === `${commit} `);
}

async function freeName({ git }: Source, objective: string): Promise<string> {
  const taken = new Set((await git.run(["for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads"])).split("\n"));
  // Git cannot have both a branch and a folder of that name.
  const first = `${taken.has("fix") ? "fix-" : "fix/"}${nameOf(objective)}`;
  let name = first;
  for (let number = 2; taken.has(name); number++) name = `${first}-${number}`;
  return name;
}

/** Makes `tree` the one commit after the base, on the fix's branch. Safe to repeat after a crash at any point. */
export async function putOnBranch(
  source: Source,
  settings: FixSettings,
  result: SprintResult<unknown>,
  tree: string,
  { record, save }: { record: FixRecord; save: (change: Partial<FixRecord>) => Promise<void> },
): Promise<void> {
  const { git } = source;
  const message = secretScrubber()(messageFor(settings, result));
  const last = record.commits.at(-1);
  const shown = last && (await git.ask(["log", "-1", "--format=%T %B", last, "--"]));
  const isSame = shown?.trim() === `${tree} ${message}`.trim();
  const tip = record.branch && (await tipOf(source, record.branch));
  if (isSame && tip && (tip === last || !record.commits.includes(tip))) return;

  const commit = isSame ? (last as string) : await commitOf(git, tree, record.base, message);
  const keepsName = await mayMoveBranch(source, record);
  const branch = keepsName ? (record.branch as string) : await freeName(source, settings.objective);
  await save({ branch, commits: [...record.commits, commit] });
  await git.run(["update-ref", "-m", "harness-kit fix", `refs/heads/${branch}`, commit, (keepsName && tip) || ""]);
}

export async function summaryOf({ git }: Source, { base, commits }: FixRecord): Promise<FixResult["changes"]> {
  const last = commits.at(-1);
  const rows = last && (await git.ask(["diff-tree", "-r", "-z", "--numstat", "--no-renames", base, last]));
  return nulSplit(rows ?? "").map((row) => {
    const [added, removed, ...path] = row.split("\t");
    return { path: path.join("\t"), added: Number(added) || 0, removed: Number(removed) || 0 };
  });
}
