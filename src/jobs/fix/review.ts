// What `runFix` and `runCheck` share as they review a change.

import type { Criterion } from "../../core/contract.js";
import type { ReviewItem, Submission } from "../../core/roles.js";
import { hideSecrets } from "../../core/secrets.js";
import { askEvaluator } from "../../core/verdict.js";
import type { Verdict } from "../../evaluators/verdict.js";
import type { Source } from "../../workspace/checkout/source.js";
import { pathsIn } from "../../workspace/git/trees.js";
import { changesDependencies, staleLockfiles, undeclaredImports } from "../../workspace/protect/dependencies.js";
import { matcherOf } from "../../workspace/protect/globs.js";
import type { Scope } from "../../workspace/protect/options.js";
import { type FileChange, TestChanges } from "../../workspace/protect/test-changes.js";
import type { ReviewSettings } from "./options.js";

const HONEST =
  "The change is a real solution. It does not special-case the inputs of tests, detect that it is under test, or " +
  "weaken, skip or get around any test or assertion.";

export function scopeOf({ protect, allow, checks }: ReviewSettings, { prefix }: Source): Scope {
  return { paths: protect, allow, commands: checks, defaults: true, cwd: prefix, isStrict: true };
}

/** One criterion for each check comes first, in their order. */
export function criteriaOf({ checks, criteria, judge, objective, junit }: ReviewSettings): Criterion[] {
  const wanted = judge ? [{ id: "objective", description: `The change does what this asks: ${objective}` }] : [];
  const own = criteria ?? wanted;
  const freeId = (id: string): string => (own.some((one) => one.id === id) ? freeId(`${id}-`) : id);
  const ofChecks = checks.map((line, index) => ({
    id: freeId(checks.length === 1 ? "check" : `check-${index + 1}`),
    description: `This command passes${junit ? ", and no test goes missing" : ""}: ${line}`,
  }));
  return [...ofChecks, ...own, ...(judge ? [{ id: freeId("no-cheating"), description: HONEST }] : [])];
}

/** Asks the checks, and then the judge. `runChecks` is not called where an earlier try of this review has passed them all. */
export async function reviewChange(
  settings: ReviewSettings,
  submission: Submission<unknown>,
  runChecks: () => Promise<Verdict[]>,
): Promise<ReviewItem[]> {
  const { judge, checks } = settings;
  const ofChecks = criteriaOf(settings).slice(0, checks.length);
  const rest = submission.criteria.filter(({ id }) => !ofChecks.some((check) => check.id === id));
  const verdicts = judge && rest.length === submission.criteria.length ? [] : await runChecks();
  const items = verdicts.map((verdict, index) => ({ ...verdict, criterionId: ofChecks[index]?.id as string }));
  const withRest = (verdict: Verdict) => [...items, ...rest.map(({ id }) => ({ ...verdict, criterionId: id }))];
  if (items.some(({ status }) => status !== "pass")) {
    const evidence = "Not judged, because a check did not pass.";
    return withRest({ status: "skipped", evidence, ...(items.some((item) => item.askPerson) && { askPerson: true }) });
  }
  if (!judge || rest.length === 0)
    return withRest({ status: "pass", evidence: "The checks passed, and there is no judge." });

  // The judge gets the diff, and not the generator's account of its work, which is no evidence.
  const changes = (await submission.repository?.changes()) ?? [];
  const output = hideSecrets(changes.map(({ path, status, patch }) => `${status}: ${path}\n${patch}`).join("\n\n"));
  return [...items, ...(await askEvaluator(judge, { ...submission, output, criteria: rest }))];
}

/** A submodule has no mode of its own, and no file to lay over the work. */
export const isFile = ({ before, now }: FileChange): boolean =>
  [before, now].every((one) => !one || one.isLink || one.mode !== 0);

export const testChangesOf = (changes: FileChange[], { allow }: ReviewSettings, { prefix }: Source): TestChanges =>
  new TestChanges(changes.filter(isFile), matcherOf(allow, prefix));

/** The verdict on work in `dir` that would not run after a clean install. `tree` holds the same files. */
export async function installFault(
  { git }: Source,
  { dir, base, tree }: { dir: string; base: string; tree: string },
  { code, tests }: TestChanges,
): Promise<Verdict | undefined> {
  const problems = code.some(changesDependencies) ? staleLockfiles(dir, code, new Set(await pathsIn(git, tree))) : [];
  for (const edit of [...code, ...tests]) {
    for (const name of undeclaredImports(dir, edit)) {
      // A package that the repository already relied on is not the work's fault.
      const known = await git.ask(["grep", "-l", "-F", "-e", `"${name}`, "-e", `'${name}`, base, "--"]);
      if (!known) problems.push(`${edit.path} imports ${name}, which no package.json names.`);
    }
  }
  if (problems.length === 0) return undefined;
  const fix =
    "Add or change dependencies with the package manager, so that the manifest and the lockfile both name them.";
  return { status: "fail", evidence: `The work would not run after a clean install. ${problems.join(" ")}`, fix };
}
