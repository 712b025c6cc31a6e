import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import type { Submission } from "../../core/roles.js";
import { nameSome, plural } from "../../core/text.js";
import { askEvaluator } from "../../core/verdict.js";
import { command } from "../../evaluators/command.js";
import { findReports, junit, makeDirectory, titleOf } from "../../evaluators/junit.js";
import { type JUnitCase, readJUnit } from "../../evaluators/read-junit.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { type Rewrite, withEnvironment } from "../../system/process/environment.js";
import { gitEnvironment } from "../../workspace/git/git.js";
import type { HiddenFiles } from "./hidden.js";
import type { ReviewSettings } from "./options.js";
import { whyUnrunnable } from "./unrunnable.js";

/** What a runner reports in place of the tests of a file that it could not load. These disappear once the file loads. */
const NOT_A_TEST = /\.([cm]?[jt]sx?|py)$|^\[(build|setup|no test files).*\]$|^(TestMain|Failure)$/;

const RUN_ALL = "Make every test run again. Do not skip or rename any, or end the run early.";

/** How one check went before any work. */
export interface Baseline {
  isGreen: boolean;
  /** The log, with nothing of the hidden files, so that the generator may read it. */
  evidence: string;
  /** The tests that ran, if it wrote the report. */
  tests?: string[];
}

/** The directory is the top of the repository, or of its worktree. */
export type Place = Pick<Submission<unknown>, "outputDir" | "evidenceDir" | "signal" | "processDir">;

interface Run {
  verdict: Verdict;
  cases?: JUnitCase[];
}

function titlesOf(cases: readonly JUnitCase[], dir: string): string[] {
  const isTest = ({ status, name, message }: JUnitCase) =>
    status !== "skipped" && !NOT_A_TEST.test(name) && message !== "collection failure";
  return cases.filter(isTest).map((one) => titleOf(one).replaceAll(dir, "."));
}

/** Two tests may have one name, so each is counted. */
function missingAmong(expected: readonly string[], ran: readonly string[]): string[] {
  const counts = new Map<string, number>();
  for (const title of ran) counts.set(title, (counts.get(title) ?? 0) + 1);
  return expected.filter((title) => (counts.set(title, (counts.get(title) ?? 0) - 1).get(title) as number) < 0);
}

/** Runs a job's checks, with its hidden files and its report. */
export class Checks {
  constructor(
    private readonly settings: ReviewSettings,
    private readonly prefix: string,
    private readonly hidden: HiddenFiles | undefined,
    private readonly rewrite: Rewrite = (env) => env,
  ) {}

  /** Throws if a check cannot run, or none writes the report. */
  async baseline(place: Place): Promise<Baseline[]> {
    const found: Baseline[] = [];
    let log = "";
    for (const line of this.settings.checks) {
      const { verdict, cases, shown } = await this.#withHidden(line, place, false);
      const why = whyUnrunnable(line, verdict, place.outputDir, this.prefix);
      if (why)
        throw new HarnessError(
          "INVALID_OPTIONS",
          `A check cannot run, so no work was begun. Correct it, or install what it needs; an ignored file must be named with --copy. ${why}`,
        );
      const isGreen =
        verdict.status === "pass" && !cases?.some(({ status }) => status === "failed" || status === "errored");
      found.push({ isGreen, evidence: shown.evidence ?? "", tests: cases && titlesOf(cases, place.outputDir) });
      log = verdict.evidence ?? "";
    }
    if (this.settings.junit === undefined || found.some(({ tests }) => tests)) return found;
    const message = `No check wrote a JUnit report to ${this.settings.junit}, so no work was begun. Have a check write it there, or correct the path. ${log}`;
    throw new HarnessError("INVALID_OPTIONS", message);
  }

  /** One verdict for each check. They run in turn, since one may build what the next one tests. */
  async verdicts(place: Place, baselines: readonly Baseline[]): Promise<Verdict[]> {
    const verdicts: Verdict[] = [];
    for (const [index, line] of this.settings.checks.entries()) {
      const expected = baselines[index]?.tests;
      const { shown, cases = [] } = await this.#withHidden(line, place, expected !== undefined);
      const missing = shown.status === "pass" ? missingAmong(expected ?? [], titlesOf(cases, place.outputDir)) : [];
      const evidence = `${plural(missing.length, "test")} ran at the start, and did not run now: ${nameSome(missing)}.`;
      verdicts.push(missing.length > 0 ? { status: "fail", evidence, fix: RUN_ALL } : shown);
    }
    return verdicts;
  }

  /** `shown` holds nothing of the hidden files but their tests' names. Its log is of a second run, without them. */
  async #withHidden(line: string, place: Place, needsReport: boolean): Promise<Run & { shown: Verdict }> {
    const { hidden, prefix } = this;
    if (!hidden) return this.#run(line, place, needsReport).then((run) => ({ ...run, shown: run.verdict }));
    const evidenceDir = await mkdtemp(join(tmpdir(), "harness-kit-hidden-"));
    try {
      const run = await hidden.laidOver(join(place.outputDir, prefix), () =>
        this.#run(line, { ...place, evidenceDir }, needsReport),
      );
      const { status, evidence, score, attachments = [] } = run.verdict;
      if (status === "pass") return { ...run, shown: run.verdict };
      const logs = await Promise.all(attachments.map((name) => readFile(join(evidenceDir, name), "utf8")));
      const failures = hidden.describeFailures([evidence, ...logs].join("\n"));
      const { verdict: open } = await this.#run(line, place, needsReport);
      const shown: Verdict =
        open.status === "pass"
          ? {
              status: "fail",
              evidence: failures,
              fix: "Solve the task in general, and not only for the tests that you can see.",
            }
          : { ...open, evidence: `${failures}\nWithout the hidden files: ${open.evidence}` };
      return { ...run, shown: { ...shown, score } };
    } finally {
      await rm(evidenceDir, { recursive: true, force: true });
    }
  }

  async #run(line: string, place: Place, needsReport: boolean): Promise<Run> {
    const { junit: report, sandbox, checkTimeoutMs: timeoutMs } = this.settings;
    // The sandbox has caches of its own, since the person's are closed to it.
    const isPassed = (name: string) =>
      /^\w+$/.test(name) && !(sandbox && /^(XDG_CACHE_HOME|npm_config_cache|GOCACHE)$/.test(name));
    const passEnv = Object.keys(gitEnvironment(this.settings.passEnv ?? [])).filter(isPassed);
    const options = { shell: true, cwd: this.prefix || ".", passEnv, sandbox, timeoutMs };
    const path = report && join(this.prefix, report);
    const reports = async () => (path ? findReports(place.outputDir, path) : []);
    if (path) await makeDirectory(place.outputDir, dirname(path));
    for (const stale of await reports()) await rm(stale);

    const evaluator = needsReport ? junit(line, { ...options, report }) : command(line, options);
    const submission = { ...place, output: "", criteria: [{ id: "check", description: line }], recordUsage: () => {} };
    const [item] = await withEnvironment(this.rewrite, () => askEvaluator(evaluator, submission));
    place.signal.throwIfAborted();
    const { criterionId: _id, ...verdict } = item as NonNullable<typeof item>;
    // The report could be read at the start, so the change is what broke it.
    if (verdict.status === "error" && verdict.evidence?.includes("cannot be read as a JUnit report")) {
      return { verdict: { ...verdict, status: "fail", fix: RUN_ALL } };
    }
    const read = await Promise.all((await reports()).map((file) => readJUnit(file).catch(() => [])));
    return { verdict, cases: read.flat().length > 0 ? read.flat().flatMap(({ cases }) => cases) : undefined };
  }
}
