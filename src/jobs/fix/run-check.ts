import { mkdtempSync, realpathSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import type { Evaluator, RepositoryView, ReviewItem } from "../../core/roles.js";
import { nameSome } from "../../core/text.js";
import { parseOptions } from "../../core/validate.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { reviewOnce } from "../../sprint/review.js";
import { type Overlay, withOverlay } from "../../system/files/entry.js";
import { removeTree } from "../../system/files/tree.js";
import { Checkout, newCheckoutPath } from "../../workspace/checkout/checkout.js";
import { environmentFor } from "../../workspace/checkout/environment.js";
import { commitAt, readSource, type Source } from "../../workspace/checkout/source.js";
import { patchesOf } from "../../workspace/git/patches.js";
import { changesBetween } from "../../workspace/git/trees.js";
import { contentsOf, protectedSince } from "../../workspace/protect/compare.js";
import type { FileChange, TestChanges } from "../../workspace/protect/test-changes.js";
import { noteEnvFiles, secretFilesAmong } from "../../workspace/secret-files.js";
import { takeBaseline, unnamedNotices } from "./baseline.js";
import { Checks, type Place, type Tested } from "./checks.js";
import { HiddenFiles } from "./hidden.js";
import { type CheckOptions, type CheckResult, checkSchema, type ReviewSettings } from "./options.js";
import { decideChecks } from "./proof/prove.js";
import { criteriaOf, installFault, isFile, reviewChange, scopeOf, testChangesOf } from "./review.js";

const PROTECTED_PATHS = "protected-paths";

/** A repository's files, and how they differ from the base. */
interface Found {
  source: Source;
  base: string;
  changes: FileChange[];
  tests: TestChanges;
  changedProtected: string[];
  secrets: string[];
  repository: RepositoryView;
}

async function compareWithBase(settings: ReviewSettings, source: Source, base: string): Promise<Found> {
  const { git, tree, ignored, leftOut } = source;
  const differing = await changesBetween(git, base, tree);
  // A file that was committed since the base is new too.
  const added = differing.flatMap(({ path, before }) => (before ? [] : path));
  const secrets = [...source.secrets, ...secretFilesAmong(git.dir, added)];
  if (secrets.length > 0) settings.onNotice?.(`Not shown to the judge, for holding a secret: ${nameSome(secrets)}.`);
  const shown = differing.filter(({ path }) => !secrets.includes(path));
  const repository = {
    changes: () => patchesOf(git, shown),
    ignored: async () => [...ignored, ...secrets, ...leftOut.map((path) => `${path}/`)],
  };
  const changes = await contentsOf(git, differing);
  const tests = testChangesOf(changes, settings, source);
  const forbidden = await protectedSince(git, base, scopeOf(settings, source), changes, [
    ...ignored,
    ...source.secrets,
  ]);
  const changedProtected = [...new Set([...forbidden, ...tests.weakenings.map(({ path }) => path)])].sort();
  return { source, base, changes, tests, changedProtected, secrets, repository };
}

/**
 * The work is run where it is, unless hidden files have to be laid over it. The base, and the work with the old
 * tests, are run in a copy.
 */
async function verdictsOn(
  settings: ReviewSettings,
  hidden: HiddenFiles | undefined,
  place: Place,
  found?: Found,
): Promise<Verdict[]> {
  const inPlace = new Checks(settings, found?.source.prefix ?? "", undefined);
  if (!found || (found.changes.length === 0 && !hidden && !settings.junit))
    return (await inPlace.runPrepared(place)).map(({ verdict }) => verdict);
  const { source, base, changes, tests } = found;
  const fault = await installFault(source, { dir: source.git.dir, base, tree: source.tree }, tests);
  if (fault) return settings.checks.map(() => fault);
  const dir = newCheckoutPath(source.git.dir);
  const stateDir = mkdtempSync(join(place.evidenceDir, "git-"));
  const copy = new Checkout(source, { dir, base, installs: source.installs }, stateDir);
  try {
    await copy.create();
    const checks = new Checks(settings, source.prefix, hidden, await environmentFor(source, dir));
    const there = { ...place, outputDir: dir };
    const before = await takeBaseline(source, checks, there).catch((error): Tested[] => {
      if (error.code !== "INVALID_OPTIONS" || hidden || settings.junit) throw error;
      const why = error.message.replace(", so no work was begun", "");
      settings.onNotice?.(`The old tests were only read, and not run. ${why}`);
      return [];
    });
    for (const notice of unnamedNotices(settings.checks, before)) settings.onNotice?.(notice);
    const work = changes.filter(isFile).map(({ path, now }) => [path, now] as const);
    const runWith = (overlay: Overlay) =>
      withOverlay(dir, new Map([...work, ...overlay]), () => checks.run(there, before));
    const now = await (hidden ? runWith(new Map()) : inPlace.runPrepared(place, before));
    const { objective = "", checks: lines } = settings;
    return (await decideChecks({ objective, lines, needsProof: false, tests, before, now, runWith })).verdicts;
  } finally {
    await copy.remove();
  }
}

/**
 * Reviews a repository's files as they stand, by the rules of `runFix`, whoever changed them. It asks for no proof. A
 * weakened test, or a protected path that differs from `base`, fails the review and is not put back. Misuse throws a `HarnessError`.
 */
export async function runCheck(options: CheckOptions): Promise<CheckResult> {
  const settings = parseOptions("runCheck", checkSchema, options);
  const { dir, base, signal = new AbortController().signal } = settings;
  const hidden = settings.hidden === undefined ? undefined : new HiddenFiles(dir, settings.hidden);
  const source = await readSource(settings, { withFlagged: true });
  noteEnvFiles(dir);
  const hasBase = source && (source.head || base);
  const found = hasBase ? await compareWithBase(settings, source, await commitAt(source, base ?? "HEAD")) : undefined;
  if (!found && (base || settings.junit || hidden || settings.protect.length > 0)) {
    const message = `${dir} is not in a git repository that has a commit. Commit first, or leave out base, junit, hidden and protect.`;
    throw new HarnessError("INVALID_OPTIONS", message);
  }
  if (!found) settings.onNotice?.("There is no commit to compare with, so no path is protected.");
  const { changedProtected = [], secrets: leftOut = [], repository } = found ?? {};

  const evidenceDir = mkdtempSync(join(tmpdir(), "harness-kit-check-"));
  try {
    const place = { outputDir: found?.source.git.dir ?? realpathSync(dir), evidenceDir };
    const verdicts = settings.checks.length > 0 ? await verdictsOn(settings, hidden, { ...place, signal }, found) : [];
    const own = found ? [{ id: PROTECTED_PATHS, description: "No protected path differs from the base." }] : [];
    const criteria = [...criteriaOf(settings), ...own];
    const evaluate: Evaluator<unknown>["evaluate"] = async (submission) => {
      const asked = submission.criteria.filter(({ id }) => !found || id !== PROTECTED_PATHS);
      const work = { ...submission, ...place, criteria: asked, repository };
      const items = await reviewChange(settings, work, async () => verdicts);
      if (found) items.push(protectedItem(changedProtected));
      return items.map(({ attachments: _attachments, ...item }) => item);
    };
    const given = { criteria, output: "", allowEmpty: true, signal };
    const { usage, error: _error, ...review } = await reviewOnce("runCheck", { evaluate, needsDirectory: true }, given);
    return { status: review.passed ? "passed" : "failed", criteria, review, changedProtected, leftOut, usage };
  } finally {
    await removeTree(evidenceDir);
  }
}

function protectedItem(paths: readonly string[]): ReviewItem {
  const criterionId = PROTECTED_PATHS;
  if (paths.length === 0) return { criterionId, status: "pass" };
  const evidence = `These are protected or were weakened, and differ from the base: ${nameSome(paths)}.`;
  const fix = "Put back what they held. Tests may be added to, and a person can agree to another change with --allow.";
  return { criterionId, status: "fail", evidence, fix };
}
