import { mkdirSync, mkdtempSync } from "node:fs";
import { join } from "node:path";
import { versionOf } from "../core/fingerprint.js";
import type { Evaluator, Generator } from "../core/roles.js";
import { nameSome } from "../core/text.js";
import { command } from "../evaluators/command.js";
import type { Verdict } from "../evaluators/verdict.js";
import { fence } from "../models/fence.js";
import { type Rewrite, withEnvironment } from "../process/environment.js";
import type { Checkout } from "../workspace/checkout/checkout.js";
import { type Guard, withConstraints } from "../workspace/protect/roles.js";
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

export function generatorOf(parts: Parts): Generator<unknown> {
  const { settings, prefix, worktree, guard, rewrite, keepDir } = parts;
  const guarded = guard.generator({
    generate: (task) => {
      const outputDir = join(task.outputDir, prefix, ".");
      mkdirSync(outputDir, { recursive: true });
      const own = {
        ...withConstraints(task, briefing(parts, task.attempt)),
        outputDir: outputDir.replace(/[\\/]$/, ""),
      };
      return withEnvironment(rewrite, () => settings.generator.generate(own));
    },
  });
  return {
    fingerprint: settings.generator.fingerprint,
    generate: async (task) => {
      const result = await worktree.withBuildsOf("generator", () => guarded.generate(task));
      let keptIn = "";
      const moved = await worktree.dropIgnored(() => (keptIn = mkdtempSync(join(keepDir, "ignored-"))));
      if (moved.length === 0) return result;
      const message = `Files that git ignores or that hold a secret cannot go on the branch: ${nameSome(moved)}. They were moved to ${keptIn}.`;
      task.note(message);
      settings.onNotice?.(message);
      return result;
    },
  };
}

/** What the fix's evaluator says of itself. The agent's closing words are no part of the work. */
export function identityOfChecks({ judge, checks }: FixSettings): Omit<Evaluator<unknown>, "evaluate"> {
  const parts = [judge, ...checks.map((line) => command(line, { shell: true }))];
  return { fingerprint: judge?.fingerprint, version: (where) => versionOf(parts, where), judgesFilesOnly: true };
}

export function evaluatorOf({ settings, worktree, guard, checks, plan, baselines }: Parts): Evaluator<unknown> {
  return guard.evaluator({
    ...identityOfChecks(settings),
    evaluate: (submission) =>
      plan.decide(submission, async () => {
        const isUnchanged = !(await worktree.isChanged());
        const verdicts = await worktree.withBuildsOf("checks", () => checks.verdicts(submission, baselines));
        return isUnchanged ? verdicts.map((verdict) => (verdict.status === "pass" ? UNCHANGED : verdict)) : verdicts;
      }),
  });
}
