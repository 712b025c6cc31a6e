import { mkdirSync, mkdtempSync } from "node:fs";
import { join, resolve } from "node:path";
import { versionOf } from "../../core/fingerprint.js";
import type { Hooks } from "../../core/loop/run.js";
import type { Evaluator } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { command } from "../../evaluators/command.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { fence } from "../../models/fence.js";
import { type Rewrite, withEnvironment } from "../../system/process/environment.js";
import type { Checkout } from "../../workspace/checkout/checkout.js";
import { type Guard, withConstraints } from "../../workspace/protect/roles.js";
import type { Baseline, Checks } from "./checks.js";
import type { FixSettings } from "./options.js";
import type { ReviewPlan } from "./review.js";

const UNCHANGED: Verdict = {
  status: "fail",
  evidence: "No file was changed, apart from protected and ignored ones, so passing checks prove nothing.",
  fix: "Make the change that the objective asks for.",
};

export interface Parts {
  settings: FixSettings;
  prefix: string;
  worktree: Checkout;
  guard: Guard;
  checks: Checks;
  plan: ReviewPlan;
  baselines: readonly Baseline[];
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
    ...(settings.hidden ? ["The review also runs checks that you cannot see."] : []),
    ...(isRemade ? ["Packages that earlier attempts installed may be gone. If so, install them again."] : []),
    ...(attempt === 1 ? atStart : []),
  ];
}

/** The sprint's directory is the whole worktree, and the generator works in the caller's folder of it. */
export function hooksOf(parts: Parts): Hooks[] {
  const { settings, prefix, worktree, guard, rewrite, keepDir } = parts;
  const droppingIgnored: Hooks["generation"] = async (task, next) => {
    const result = await worktree.withBuildsOf("generator", () => next(task));
    let keptIn = "";
    const moved = await worktree.dropIgnored(() => (keptIn = mkdtempSync(join(keepDir, "ignored-"))));
    if (moved.length === 0) return result;
    const message = `Files that git ignores or that hold a secret cannot go on the branch: ${nameSome(moved)}. They were moved to ${keptIn}.`;
    task.note(message);
    settings.onNotice?.(message);
    return result;
  };
  const inFolder: Hooks["generation"] = (task, next) => {
    const outputDir = resolve(task.outputDir, prefix);
    mkdirSync(outputDir, { recursive: true });
    return withEnvironment(rewrite, () => next({ ...withConstraints(task, briefing(parts, task.attempt)), outputDir }));
  };
  return [{ generation: droppingIgnored }, guard, { generation: inFolder }];
}

export function versionOfChecks({ judge, checks }: FixSettings): NonNullable<Evaluator<unknown>["version"]> {
  const parts = [judge, ...checks.map((line) => command(line, { shell: true }))];
  return (where) => versionOf(parts, where);
}

export function evaluatorOf({ settings, worktree, checks, plan, baselines }: Parts): Evaluator<unknown> {
  return {
    fingerprint: settings.judge?.fingerprint,
    version: versionOfChecks(settings),
    evaluate: (submission) =>
      plan.decide(submission, async () => {
        const isUnchanged = !(await worktree.isChanged());
        const verdicts = await worktree.withBuildsOf("checks", () => checks.verdicts(submission, baselines));
        return isUnchanged ? verdicts.map((verdict) => (verdict.status === "pass" ? UNCHANGED : verdict)) : verdicts;
      }),
  };
}
