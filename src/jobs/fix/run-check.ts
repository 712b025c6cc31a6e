import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import type { Evaluator, RepositoryView, ReviewItem } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { reviewOnce } from "../../sprint/review.js";
import { removeTree } from "../../system/files/tree.js";
import { Checkout, newCheckoutPath } from "../../workspace/checkout/checkout.js";
import { environmentFor } from "../../workspace/checkout/environment.js";
import { baseOf, commitAt, readSource, type Source } from "../../workspace/checkout/source.js";
import { patchesOf } from "../../workspace/git/patches.js";
import { changesBetween } from "../../workspace/git/trees.js";
import { protectedSince } from "../../workspace/protect/compare.js";
import { noteEnvFiles, secretFilesAmong } from "../../workspace/secret-files.js";
import { Checks, type Place } from "./checks.js";
import { HiddenFiles } from "./hidden.js";
import { type CheckOptions, type CheckResult, checkSettingsFrom, type ReviewSettings } from "./options.js";
import { ReviewPlan } from "./review.js";

const PROTECTED_PATHS = "protected-paths";

/** The checks run where the files are, unless hidden files have to be laid over them. */
async function verdictsOn(
  settings: ReviewSettings,
  hidden: HiddenFiles | undefined,
  place: Place,
  found?: { source: Source; base: string },
): Promise<Verdict[]> {
  const inPlace = new Checks(settings, found?.source.prefix ?? "", undefined);
  if (!found) return inPlace.verdicts(place, []);
  const { source } = found;
  async function inCopy<T>(base: string, run: (checks: Checks, place: Place) => Promise<T>): Promise<T> {
    const dir = newCheckoutPath(source.git.dir);
    const worktree = new Checkout(
      source,
      { dir, base, installs: source.installs },
      mkdtempSync(join(place.evidenceDir, "git-")),
    );
    try {
      await worktree.create();
      const checks = new Checks(settings, source.prefix, hidden, await environmentFor(source, dir));
      return await run(checks, { ...place, outputDir: dir });
    } finally {
      await worktree.remove();
    }
  }
  const baselines = settings.junit ? await inCopy(found.base, (checks, there) => checks.baseline(there)) : [];
  if (!hidden) return inPlace.verdicts(place, baselines);
  return inCopy(await baseOf(source), (checks, there) => checks.verdicts(there, baselines));
}

/**
 * Reviews a repository's files as they stand, by the rules of `runFix`, whoever changed them. A protected path that
 * differs from `base` fails the review, and is not put back. Misuse throws a `HarnessError`.
 */
export async function runCheck(options: CheckOptions): Promise<CheckResult> {
  const settings = checkSettingsFrom(options);
  const { dir, checks: commands, protect: paths, allow, signal = new AbortController().signal } = settings;
  const hidden = settings.hidden === undefined ? undefined : new HiddenFiles(dir, settings.hidden);
  const source = await readSource(settings, { withFlagged: true });
  const hasBase = source && (source.head || settings.base);
  const found = hasBase ? { source, base: await commitAt(source, settings.base ?? "HEAD") } : undefined;
  if (!found && (settings.base || settings.junit || hidden || paths.length > 0)) {
    const message = `${dir} is not in a git repository that has a commit. Commit first, or leave out base, junit, hidden and protect.`;
    throw new HarnessError("INVALID_OPTIONS", message);
  }
  noteEnvFiles(dir);
  if (!found) settings.onNotice?.("There is no commit to compare with, so no path is protected.");

  let changedProtected: string[] = [];
  let secrets: string[] = [];
  let repository: RepositoryView | undefined;
  if (found) {
    const { git, prefix: cwd, tree, ignored, secrets: untracked, leftOut } = found.source;
    const changes = await changesBetween(git, found.base, tree);
    // A file that was committed since the base is new too.
    const added = changes.flatMap(({ path, before }) => (before ? [] : path));
    secrets = [...untracked, ...secretFilesAmong(git.dir, added)];
    if (secrets.length > 0) settings.onNotice?.(`Not shown to the judge, for holding a secret: ${nameSome(secrets)}.`);
    const shown = changes.filter(({ path }) => !secrets.includes(path));
    const scope = { paths, allow, commands, defaults: true, cwd, isStrict: true };
    changedProtected = await protectedSince(git, found.base, scope, changes, [...ignored, ...untracked]);
    repository = {
      changes: () => patchesOf(git, shown),
      ignored: async () => [...ignored, ...secrets, ...leftOut.map((path) => `${path}/`)],
    };
  }

  const plan = new ReviewPlan(settings);
  const evidenceDir = mkdtempSync(join(tmpdir(), "harness-kit-check-"));
  try {
    const outputDir = found?.source.git.dir ?? realpathSync(dir);
    const verdicts = await verdictsOn(settings, hidden, { outputDir, evidenceDir, signal }, found);
    const own = found ? [{ id: PROTECTED_PATHS, description: "No protected path differs from the base." }] : [];
    const criteria = [...plan.criteria, ...own];
    const evaluate: Evaluator<unknown>["evaluate"] = async (submission) => {
      const asked = submission.criteria.filter(({ id }) => !found || id !== PROTECTED_PATHS);
      const work = { ...submission, criteria: asked, outputDir, evidenceDir, repository };
      const items = [
        ...(await plan.decide(work, async () => verdicts)),
        ...(found ? [protectedItem(changedProtected)] : []),
      ];
      return items.map(({ attachments: _attachments, ...item }) => item);
    };
    const options = { criteria, output: "", allowEmpty: true, signal };
    const {
      usage,
      error: _error,
      ...review
    } = await reviewOnce("runCheck", { evaluate, needsDirectory: true }, options);
    return { status: review.passed ? "passed" : "failed", criteria, review, changedProtected, leftOut: secrets, usage };
  } finally {
    await removeTree(evidenceDir);
  }
}

function protectedItem(paths: readonly string[]): ReviewItem {
  const criterionId = PROTECTED_PATHS;
  if (paths.length === 0) return { criterionId, status: "pass" };
  const evidence = `These were changed, deleted or added: ${nameSome(paths)}.`;
  return { criterionId, status: "fail", evidence, fix: "Put them back as they were, and put new tests in new files." };
}
