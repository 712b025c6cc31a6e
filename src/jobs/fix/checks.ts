import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Submission } from "../../core/roles.js";
import { askEvaluator } from "../../core/verdict.js";
import { judgeRun } from "../../evaluators/command.js";
import { findReports, junit, makeDirectory, titleOf } from "../../evaluators/junit.js";
import { type JUnitCase, readJUnit } from "../../evaluators/read-junit.js";
import { runProgram } from "../../evaluators/run-program.js";
import { withEveryTestNamed, withTestsNamed } from "../../evaluators/test-runs/reporting.js";
import { type TestResult, TestResults } from "../../evaluators/test-runs/results.js";
import type { Verdict } from "../../evaluators/verdict.js";
import { withOverlay } from "../../system/files/entry.js";
import { type Rewrite, withEnvironment } from "../../system/process/environment.js";
import { gitEnvironment } from "../../workspace/git/git.js";
import type { HiddenFiles } from "./hidden.js";
import type { ReviewSettings } from "./options.js";

/** What a JUnit report has in place of the tests of a file that could not be loaded. */
const NOT_A_TEST = /\.([cm]?[jt]sx?|py)$|^\[(build|setup|no test files).*\]$|^(TestMain|Failure)$/;

export const RUN_ALL = "Make every test run again. Do not skip any, mark one as the only one, or end the run early.";

/** What one run of a check says of its tests. It is part of a stored format. */
export interface Tested {
  isGreen: boolean;
  /** The log, with nothing of the hidden files, so that the generator may read it. */
  evidence: string;
  /** Empty if the runner is not known. */
  results: TestResult[];
  /** How many tests ran, where the runner says that much. */
  ran?: number;
  /** The results are those of the JUnit report. */
  hasReport?: true;
}

export interface CheckRun extends Tested {
  verdict: Verdict;
  /** The run ended by itself, and `results` holds all of its failures that a reader may be told of. */
  isWhole: boolean;
}

/** The directory is the top of the repository, or of its worktree. */
export type Place = Pick<Submission<unknown>, "outputDir" | "evidenceDir" | "signal" | "processDir">;

function resultOf(one: JUnitCase): TestResult {
  const isFile = NOT_A_TEST.test(one.name) || one.message === "collection failure";
  return { name: titleOf(one), status: one.status === "errored" ? "failed" : one.status, ...(isFile && { isFile }) };
}

const withoutTests = (verdict: Verdict): CheckRun => ({
  verdict,
  isGreen: false,
  evidence: verdict.evidence ?? "",
  results: [],
  isWhole: false,
});

/** Runs a job's checks, with its setup, its hidden files and its report. */
export class Checks {
  constructor(
    readonly settings: ReviewSettings,
    private readonly prefix: string,
    private readonly hidden: HiddenFiles | undefined,
    readonly rewrite: Rewrite = (env) => env,
  ) {}

  /** Resolves to a verdict if the setup command fails. */
  async setUp(place: Place): Promise<Verdict | undefined> {
    if (this.settings.setup === undefined) return undefined;
    const program = { ...this.#options, command: this.settings.setup, args: [] };
    const run = await withEnvironment(this.rewrite, () => runProgram(program, submissionAt(place)));
    if ("status" in run) return run;
    const fix = "Fix what the log reports. This command prepares the files for the checks.";
    return run.succeeded ? undefined : run.withLog({ status: "fail", evidence: run.ending, fix });
  }

  /** One run for each check, after the setup. They run in turn, since one may build what the next one tests. */
  async run(place: Place, baselines: readonly Tested[] = []): Promise<CheckRun[]> {
    const failure = await this.setUp(place);
    return failure ? this.settings.checks.map(() => withoutTests(failure)) : this.runPrepared(place, baselines);
  }

  async runPrepared(place: Place, baselines: readonly Tested[] = []): Promise<CheckRun[]> {
    const runs: CheckRun[] = [];
    for (const [index, line] of this.settings.checks.entries())
      runs.push(await this.#withHidden(line, place, !!baselines[index]?.hasReport));
    return runs;
  }

  get #options() {
    const { sandbox, checkTimeoutMs: timeoutMs } = this.settings;
    // The sandbox has caches of its own, since the person's are closed to it.
    const isPassed = (name: string) =>
      /^\w+$/.test(name) && !(sandbox && /^(XDG_CACHE_HOME|npm_config_cache|GOCACHE)$/.test(name));
    const passEnv = Object.keys(gitEnvironment(this.settings.passEnv ?? [])).filter(isPassed);
    // Python takes old and new code of the same size and second for the same file, and would run the wrong one.
    const env = { PYTHONDONTWRITEBYTECODE: "1" };
    return { shell: true, cwd: this.prefix || ".", passEnv, env, sandbox, timeoutMs };
  }

  /** The verdict holds nothing of the hidden files but their tests' names. Its log is of a second run, without them. */
  async #withHidden(line: string, place: Place, needsReport: boolean): Promise<CheckRun> {
    const { hidden, prefix } = this;
    if (!hidden) return this.#run(line, place, needsReport);
    const evidenceDir = await mkdtemp(join(tmpdir(), "harness-kit-hidden-"));
    try {
      const run = await withOverlay(join(place.outputDir, prefix), hidden.entries, () =>
        this.#run(line, { ...place, evidenceDir }, needsReport),
      );
      const { status, evidence, score, attachments = [] } = run.verdict;
      if (status === "pass") return { ...run, isWhole: false };
      const logs = await Promise.all(attachments.map((name) => readFile(join(evidenceDir, name), "utf8")));
      const failures = hidden.describeFailures([evidence, ...logs].join("\n"));
      const { verdict: open } = await this.#run(line, place, needsReport);
      const fix = "Solve the task in general, and not only for the tests that you can see.";
      const shown: Verdict =
        open.status === "pass"
          ? { status: "fail", evidence: failures, fix }
          : { ...open, evidence: `${failures}\nWithout the hidden files: ${open.evidence}` };
      return { ...run, verdict: { ...shown, score }, evidence: shown.evidence ?? "", isWhole: false };
    } finally {
      await rm(evidenceDir, { recursive: true, force: true });
    }
  }

  async #run(line: string, place: Place, needsReport: boolean): Promise<CheckRun> {
    const { junit: report } = this.settings;
    const path = report && join(this.prefix, report);
    const reports = async () => (path ? findReports(place.outputDir, path) : []);
    if (path) await makeDirectory(place.outputDir, dirname(path));
    for (const stale of await reports()) await rm(stale);

    const start = () => (needsReport ? this.#withReport(line, place) : this.#withLog(line, place));
    // Other reporters would displace the one that writes the report.
    const run = await withEnvironment(this.rewrite, () => (report ? start() : withTestsNamed(start)));
    place.signal.throwIfAborted();
    const read = await Promise.all((await reports()).map((file) => readJUnit(file).catch(() => [])));
    const cases = read.flat().flatMap(({ cases }) => cases);
    const hasReport = read.flat().length > 0;
    const fromTop = (text: string): string => text.replaceAll(`${place.outputDir}/`, "");
    const results = (hasReport ? cases.map(resultOf) : run.results).map(({ name, group, ...rest }) => ({
      name: fromTop(name),
      ...(group && { group: fromTop(group) }),
      ...rest,
    }));
    const ran = hasReport ? results.filter(({ status }) => status !== "skipped").length : run.ran;
    const isGreen = run.verdict.status === "pass" && !results.some(({ status }) => status === "failed");
    return { ...run, isGreen, results, ran, ...(hasReport && { hasReport }) };
  }

  async #withLog(line: string, place: Place): Promise<CheckRun> {
    const program = { ...this.#options, command: withEveryTestNamed(line), args: [] };
    const results = new TestResults();
    const run = await runProgram(program, submissionAt(place), undefined, results);
    if ("status" in run) return withoutTests(run);
    const isWhole = !run.succeeded && !run.timedOut && !run.tests.isCutShort;
    const verdict = await judgeRun(run, program, place.outputDir);
    return { ...withoutTests(verdict), results: results.found, ran: run.tests.ran, isWhole };
  }

  async #withReport(line: string, place: Place): Promise<CheckRun> {
    const evaluator = junit(line, { ...this.#options, report: this.settings.junit });
    const [item] = await askEvaluator(evaluator, submissionAt(place));
    const { criterionId: _id, ...verdict } = item as NonNullable<typeof item>;
    // The report could be read at the start, so the change is what broke it.
    if (verdict.status === "error" && verdict.evidence?.includes("cannot be read as a JUnit report"))
      return withoutTests({ ...verdict, status: "fail", fix: RUN_ALL });
    // Only a verdict that lists the failing tests has a score.
    return { ...withoutTests(verdict), isWhole: verdict.status === "fail" && verdict.score !== undefined };
  }
}

function submissionAt(place: Place): Submission<unknown> {
  return { ...place, output: "", criteria: [{ id: "check", description: "It passes." }], recordUsage: () => {} };
}
