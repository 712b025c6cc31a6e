import { existsSync } from "node:fs";
import { join } from "node:path";
import { slugOf } from "../project/notes/pages.js";
import { readJson, writeJson } from "../files/durable.js";
import type { Baseline } from "./checks.js";
import type { FixSettings } from "./options.js";
import type { Source } from "./source.js";

/** What a fix keeps beside its sprint's journal. It is a stored format. */
export interface FixRecord {
  /** A hash of what is asked and how it is checked. */
  job: string;
  fingerprint?: string;
  /** The person's files when it began. */
  tree: string;
  base: string;
  hasCarriedEdits: boolean;
  installs: string[];
  /** The worktree. */
  dir: string;
  /** The worktree is whole: not half made, and not half removed. */
  isReady: boolean;
  baselines?: Baseline[];
  /** The files that the first run of the checks made, and git does not ignore. */
  checkOutput?: string[];
  branch?: string;
  /** The commits that were put on the branch, oldest first. Each is saved here before the branch moves. */
  commits: string[];
  /** How the sprint had ended when its work was put on the branch. */
  ending?: string;
}

export const stateDirOf = (workDir: string): string => join(workDir, "fix");
const pathOf = (workDir: string): string => join(stateDirOf(workDir), "fix.json");

export const readRecord = (workDir: string): FixRecord | undefined => readJson(pathOf(workDir));
export const writeRecord = (workDir: string, record: FixRecord): Promise<FixRecord> =>
  writeJson(pathOf(workDir), record);

export const tipOf = ({ git }: Source, branch: string): Promise<string | undefined> =>
  git.ask(["rev-parse", "--quiet", "--verify", `refs/heads/${branch}`]);

export const nameOf = (objective: string): string => slugOf(objective.trim().split("\n", 1)[0] as string);

/** The directory of the job's latest fix. A new one if that has ended and the files, agent or branch differ since. */
export async function defaultWorkDir(
  source: Source,
  { objective, fingerprint }: FixSettings,
  job: string,
): Promise<string> {
  const first = join(source.git.gitDir, "harness-kit-fix", `${nameOf(objective)}-${job.slice(0, 6)}`);
  const numbered = (number: number) => (number === 1 ? first : `${first}-${number}`);
  let latest = 1;
  while (existsSync(numbered(latest + 1))) latest++;
  const record = readRecord(numbered(latest));
  if (!record?.ending || record.ending === "paused") return numbered(latest);
  const isSame = record.tree === source.tree && record.fingerprint === fingerprint;
  const isCurrent = isSame && (!record.branch || (await tipOf(source, record.branch)));
  return numbered(isCurrent ? latest : latest + 1);
}
