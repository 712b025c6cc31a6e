import { mkdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { versionOf } from "../../core/fingerprint.js";
import type { Hooks } from "../../core/loop/run.js";
import type { Evaluator, Task } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { command } from "../../evaluators/command.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { fence } from "../../models/fence.js";
import { type Overlay, withOverlay } from "../../system/files/entry.js";
import { withEnvironment } from "../../system/process/environment.js";
import { changesBetween } from "../../workspace/git/trees.js";
import { contentsOf } from "../../workspace/protect/compare.js";
import type { ProtectionOptions } from "../../workspace/protect/protection.js";
import { Guard, withConstraints } from "../../workspace/protect/roles.js";
import type { Checks, Place, Tested } from "./checks.js";
import type { FixSettings } from "./options.js";
import { hasRegressed } from "./proof/old-tests.js";
import { isPassed } from "./proof/pairs.js";
import { type Change, decideChecks } from "./proof/prove.js";
import type { Fix } from "./record.js";
import { installFault, reviewChange, scopeOf, testChangesOf } from "./review.js";

const UNCHANGED: Verdict = {
  status: "fail",
  evidence: "No file was changed, apart from protected and ignored ones, so passing checks prove nothing.",
  fix: "Make the change that the objective asks for.",
};

const KEEP_THEM =
  "No branch holds a file that git ignores, or a new one with a secret. If the work needs one of them, write it again " +
  "with no secret in it, and under a name that git does not ignore or with an exception in .gitignore.";

const PROVE_IT =
  "The fix needs a test that fails on the old code and passes on the new. Unless one already fails because of this " +
  "bug, add a regression test where the checks will run it.";

/** A fix whose worktree is ready, and whose checks have run once. */
export interface Parts extends Fix {
  checks: Checks;
  baselines: readonly Tested[];
  /** The worktree was made again from a snapshot, which holds no packages. */
  isRemade: boolean;
}

export function protectionOf({ settings, source, stateDir, record }: Fix): ProtectionOptions {
  const copiedFrom = { dir: source.git.dir, installs: record.installs };
  return { scope: scopeOf(settings, source), recordDir: join(stateDir, "protected"), copiedFrom };
}

async function openGuard(parts: Parts): Promise<Guard> {
  const { stateDir, worktree, checks, baselines } = parts;
  const breaks = async (originals: Overlay, task: Task<unknown>): Promise<boolean> => {
    if (!baselines.some(({ isGreen, results }) => isGreen || results.some(isPassed))) return false;
    const place = { ...task, evidenceDir: join(stateDir, "logs") };
    const runs = await withOverlay(worktree.dir, originals, () => checks.run(place, baselines));
    return runs.some((run, index) => hasRegressed(baselines[index] as Tested, run));
  };
  const guard = new Guard({ ...protectionOf(parts), reviewsTests: { breaks } });
  // The record is opened before the sprint, so that one which is damaged or too new is refused with nothing changed.
  await guard.open(worktree.dir, false);
  return guard;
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
export async function hooksOf(parts: Parts): Promise<Hooks[]> {
  const { settings, source, record, worktree, checks, stateDir } = parts;
  const droppingIgnored: Hooks["generation"] = async (task, next) => {
    const result = await worktree.withBuildsOf("generator", async () => {
      // A failure is left for the review, since the generator may be about to repair its cause.
      await checks.setUp({ ...task, evidenceDir: join(stateDir, "logs") });
      return next(task);
    });
    const { names, keptIn } = await worktree.dropIgnored(record.built);
    if (names.length === 0) return result;
    const message = `Files that git ignores or that hold a secret cannot go on the branch: ${nameSome(names)}. They were moved to ${keptIn}.`;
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
    return withEnvironment(checks.rewrite, () => next({ ...briefed, outputDir, failingChecks }));
  };
  return [{ generation: droppingIgnored }, await openGuard(parts), { generation: inFolder }];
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
  const { settings, worktree } = parts;
  return {
    fingerprint: settings.judge?.fingerprint,
    version: versionOfChecks(settings),
    evaluate: async (submission) => {
      const runChecks = () => worktree.withBuildsOf("checks", () => verdictsOn(parts, submission));
      const items = await reviewChange(settings, submission, runChecks);
      const [failed, gone] = [items.find(({ status }) => status === "fail"), worktree.setAside.last];
      if (!failed || gone.length === 0) return items;
      const fix = [failed.fix ?? [], `These were taken out before the review: ${nameSome(gone)}. ${KEEP_THEM}`];
      return items.map((item) => (item === failed ? { ...item, fix: fix.flat().join("\n") } : item));
    },
  };
}
