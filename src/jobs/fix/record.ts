import { existsSync } from "node:fs";
import { join } from "node:path";
import { firstFew } from "../../core/lists.js";
import type { SprintResult } from "../../core/result.js";
import { hideSecrets } from "../../core/secrets.js";
import { shortLine, slugOf } from "../../core/text.js";
import { readSprint } from "../../sprint/read-sprint.js";
import { readJson, writeJson } from "../../system/files/durable.js";
import { type BranchRecord, tipOf } from "../../workspace/checkout/branch.js";
import type { Checkout, CheckoutRecord } from "../../workspace/checkout/checkout.js";
import type { Source } from "../../workspace/checkout/source.js";
import { draftCommit, plainMessage } from "../../workspace/commits/message.js";
import type { Tested } from "./checks.js";
import type { HiddenFiles } from "./hidden.js";
import type { FixSettings } from "./options.js";
import type { Proof } from "./proof/prove.js";

const MAX_LISTED = 20;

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
  baselines?: Tested[];
  /** The ignored paths that the setup and the checks made at the start. */
  built?: string[];
  /** What the checks showed of each tree that got through them. */
  proofs?: Record<string, Proof>;
  /** The tree that was last put on the branch. */
  delivered?: string;
  /** How the sprint had ended when its work was put on the branch. */
  ending?: string;
}

/** What the steps of one call share. */
export interface Fix {
  settings: FixSettings;
  source: Source;
  hidden: HiddenFiles | undefined;
  workDir: string;
  stateDir: string;
  record: FixRecord;
  save: (change: Partial<FixRecord>) => Promise<void>;
  worktree: Checkout;
}

export const stateDirOf = (workDir: string): string => join(workDir, "fix");
const pathOf = (workDir: string): string => join(stateDirOf(workDir), "fix.json");

/** Up to 0.2, a baseline had no results. It had the names of the tests that ran, if there was a report. */
function withResults({ tests, ...rest }: Omit<Tested, "results"> & { tests?: string[] }): Tested {
  return { results: [], ...rest, ...(tests && { ran: tests.length, hasReport: true }) };
}

export function readRecord(workDir: string): FixRecord | undefined {
  const record = readJson<FixRecord>(pathOf(workDir));
  return record && { ...record, baselines: record.baselines?.map(withResults) };
}

export const writeRecord = (workDir: string, record: FixRecord): Promise<FixRecord> =>
  writeJson(pathOf(workDir), record);

export const nameOf = (objective: string): string => slugOf(objective.trim().split("\n", 1)[0] as string);

/** Whether a person has sent back the work that was delivered, and no run has gone on with it yet. */
export const wasSentBack = async (workDir: string): Promise<boolean> => (await readSprint(workDir)).status === "ready";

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
  // An earlier fix that cannot be read must not stop a new one.
  return numbered(isCurrent || (await wasSentBack(numbered(latest)).catch(() => false)) ? latest : latest + 1);
}

/** The message of the fix's commit, with its secrets hidden. */
export function messageFor(
  { objective, checks }: FixSettings,
  { status }: SprintResult<unknown>,
  proof?: Proof,
): string {
  const listed = (lead: string, names: string[] = []): string =>
    names.length > 0 ? [lead, ...firstFew(names, MAX_LISTED).map((name) => `- ${shortLine(name)}`)].join("\n") : "";
  const [subject = ""] = objective.trim().split("\n", 1);
  const draft = draftCommit({ type: "fix" }, subject);
  const verdict = { passed: "Passed", accepted: "Accepted by a person, without a pass of" }[status as string];
  const body = [
    draft.subject === subject ? objective.trim().slice(subject.length).trim() : objective,
    listed("Proved by these, which fail without this change and pass with it:", proof?.provedBy) ||
      (verdict ? "No test proves this change." : ""),
    listed("These failed before this change, and still do:", proof?.stillFailing),
    `${verdict ?? "Did not pass its review, with"}: ${checks.join("; ")}`,
  ];
  return hideSecrets(plainMessage(draftCommit({ type: "fix" }, verdict ? subject : `WIP: ${subject}`, ...body)));
}
