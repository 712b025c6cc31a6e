import { mkdirSync, mkdtempSync } from "node:fs";
import { join, resolve } from "node:path";
import { versionOf } from "../../core/fingerprint.js";
import type { Hooks } from "../../core/loop/run.js";
import type { Evaluator } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { command } from "../../evaluators/command.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { fence } from "../../models/fence.js";
import { withOverlay } from "../../system/files/entry.js";
import { type Rewrite, withEnvironment } from "../../system/process/environment.js";
import type { Checkout } from "../../workspace/checkout/checkout.js";
import type { Source } from "../../workspace/checkout/source.js";
import { changesBetween } from "../../workspace/git/trees.js";
import { contentsOf } from "../../workspace/protect/compare.js";
import { type Guard, withConstraints } from "../../workspace/protect/roles.js";
import { installFault, testChangesOf } from "./change.js";
import type { Checks, Place, Tested } from "./checks.js";
import type { FixSettings } from "./options.js";
import { type Change, decideChecks } from "./proof/prove.js";
import type { FixRecord } from "./record.js";
import type { ReviewPlan } from "./review.js";

const UNCHANGED: Verdict = {
  status: "fail",
  evidence: "No file was changed, apart from protected and ignored ones, so passing checks prove nothing.",
  fix: "Make the change that the objective asks for.",
};

const PROVE_IT =
  "The fix needs a test that fails on the old code and passes on the new. Unless one already fails because of this " +
  "bug, add a regression test where the checks will run it.";

export interface Parts {
  settings: FixSettings;
  source: Source;
  record: FixRecord;
  save: (change: Partial<FixRecord>) => Promise<void>;
  worktree: Checkout;
  guard: Guard;
  checks: Checks;
  plan: ReviewPlan;
  baselines: readonly Tested[];
  rewrite: Rewrite;
  /** For the ignored files that are taken out of the worktree. */
  keepDir: string;
  /** The worktree was made again from a snapshot, which holds no packages. */
  isRemade: boolean;
}

function briefing({ settings, baselines, isRemade }: Parts, attempt: number): string[] {
  const atStart = baselines.map(({ isGreen, evidence }, index) =>
    isGreen
      ? `${settings.checks[index]} passed before any change, so it does not show that the task is done.`
      : `Before any change, ${settings.checks[index]} gave this:\n${fence("log", evidence)}`,
  );
  return [
    "Change only what the task needs, and do not commit. Files that git ignores, and new files that hold a secret, are removed before the review.",
    ...(settings.proof ? [PROVE_IT] : []),
    ...(settings.hidden ? ["The review also runs checks that you cannot see."] : []),
    ...(isRemade ? ["Packages that earlier attempts installed may be gone. If so, install them again."] : []),
    ...(attempt === 1 ? atStart : []),
  ];
}

/** The sprint's directory is the whole worktree, and the generator works in the caller's folder of it. */
export function hooksOf(parts: Parts): Hooks[] {
  const { settings, source, record, worktree, guard, checks, rewrite, keepDir } = parts;
  const droppingIgnored: Hooks["generation"] = async (task, next) => {
    const result = await worktree.withBuildsOf("generator", async () => {
      // A failure is left for the review, since the generator may be about to repair its cause.
      await checks.setUp({ ...task, evidenceDir: join(keepDir, "logs") });
      return next(task);
    });
    let keptIn = "";
    const moved = await worktree.dropIgnored(() => (keptIn ||= mkdtempSync(join(keepDir, "ignored-"))), record.built);
    if (moved.length === 0) return result;
    const message = `Files that git ignores or that hold a secret cannot go on the branch: ${nameSome(moved)}. They were moved to ${keptIn}.`;
    task.note(message);
    settings.onNotice?.(message);
    return result;
  };
  const inFolder: Hooks["generation"] = (task, next) => {
    const outputDir = resolve(task.outputDir, source.prefix);
    mkdirSync(outputDir, { recursive: true });
    const logs = parts.baselines.flatMap(({ isGreen, evidence }) => (isGreen ? [] : evidence));
    const failingChecks = logs.length > 0 || settings.proof ? logs.join("\n") : undefined;
    const briefed = withConstraints(task, briefing(parts, task.attempt));
    return withEnvironment(rewrite, () => next({ ...briefed, outputDir, failingChecks }));
  };
  return [{ generation: droppingIgnored }, guard, { generation: inFolder }];
}

export function versionOfChecks({ judge, checks, proof }: FixSettings): NonNullable<Evaluator<unknown>["version"]> {
  const parts = [judge, ...checks.map((line) => command(line, { shell: true }))];
  return (where) => `${versionOf(parts, where)}${proof ? "" : " with no proof"}`;
}

async function verdictsOn(parts: Parts, place: Place): Promise<Verdict[]> {
  const { settings, source, record, save, worktree, checks, baselines: before } = parts;
  const { objective, checks: lines, proof: needsProof } = settings;
  const tree = await worktree.tree();
  const now = await checks.run(place, before);
  const ifPassed = (fault: Verdict) => now.map(({ verdict }) => (verdict.status === "pass" ? fault : verdict));
  if (!tree) return ifPassed(UNCHANGED);
  const changes = await contentsOf(source.git, await changesBetween(source.git, record.base, tree));
  const tests = testChangesOf(changes, settings, source);
  const fault = await installFault(source, { dir: worktree.dir, base: record.base, tree }, tests);
  if (fault) return now.map(() => fault);
  const runWith: Change["runWith"] = (overlay) => withOverlay(worktree.dir, overlay, () => checks.run(place, before));
  const { verdicts, proof } = await decideChecks({ objective, lines, needsProof, tests, before, now, runWith });
  if (proof) await save({ proofs: { ...record.proofs, [tree]: proof } });
  return verdicts;
}

export function evaluatorOf(parts: Parts): Evaluator<unknown> {
  const { settings, worktree, plan } = parts;
  return {
    fingerprint: settings.judge?.fingerprint,
    version: versionOfChecks(settings),
    evaluate: (submission) =>
      plan.decide(submission, () => worktree.withBuildsOf("checks", () => verdictsOn(parts, submission))),
  };
}
