import { existsSync } from "node:fs";
import { join } from "node:path";
import type { SprintResult } from "../../core/result.js";
import { hideSecrets } from "../../core/secrets.js";
import { slugOf } from "../../core/text.js";
import { readJson, writeJson } from "../../system/files/durable.js";
import { type BranchRecord, tipOf } from "../../workspace/checkout/branch.js";
import type { CheckoutRecord } from "../../workspace/checkout/checkout.js";
import type { Source } from "../../workspace/checkout/source.js";
import { draftCommit, plainMessage } from "../../workspace/commits/message.js";
import type { Baseline } from "./checks.js";
import type { FixSettings } from "./options.js";

/** What a fix keeps beside its sprint's journal. It is a stored format. */
export interface FixRecord extends CheckoutRecord, BranchRecord {
  /** A hash of what is asked and how it is checked. */
  job: string;
  fingerprint?: string;
  /** The person's files when it began. */
  tree: string;
  hasCarriedEdits: boolean;
  /** False while the checkout is half made or half removed. */
  isReady: boolean;
  baselines?: Baseline[];
  /** How the sprint had ended when its work was put on the branch. */
  ending?: string;
}

export const stateDirOf = (workDir: string): string => join(workDir, "fix");
const pathOf = (workDir: string): string => join(stateDirOf(workDir), "fix.json");

export const readRecord = (workDir: string): FixRecord | undefined => readJson(pathOf(workDir));
export const writeRecord = (workDir: string, record: FixRecord): Promise<FixRecord> =>
  writeJson(pathOf(workDir), record);

export const nameOf = (objective: string): string => slugOf(objective.trim().split("\n", 1)[0] as string);

/** The directory of the job's latest fix, or a new one if that fix has ended and the files, agent or branch have changed since. */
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
  const isCurrent = isSame && (!record.branch || (await tipOf(source.git, record.branch)));
  return numbered(isCurrent ? latest : latest + 1);
}

/** The message of the fix's commit, with its secrets hidden. */
export function messageFor({ objective, checks }: FixSettings, { status }: SprintResult<unknown>): string {
  const [subject = ""] = objective.trim().split("\n", 1);
  const draft = draftCommit({ type: "fix" }, subject);
  const verdict = { passed: "Passed", accepted: "Accepted by a person, without a pass of" }[status as string];
  const body = [
    draft.subject === objective.trim() ? "" : objective,
    `${verdict ?? "Did not pass its review, with"}: ${checks.join("; ")}`,
  ];
  return hideSecrets(plainMessage(draftCommit({ type: "fix" }, verdict ? subject : `WIP: ${subject}`, ...body)));
}
