import { createReadStream } from "node:fs";
import { lstat, mkdir, readdir, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { messageOf } from "../core/errors.js";
import { firstFew } from "../core/lists.js";
import type { Evaluator, Submission } from "../core/roles.js";
import { clip, plural } from "../core/text.js";
import { wholeNumber } from "../core/validate.js";
import { type ProgramCall, parseProgram } from "../system/process/program.js";
import { type JUnitCase, type JUnitReport, readReport, reportOf } from "./read-junit.js";
import {
  cutShortRun,
  directoryIn,
  failedRun,
  NO_SUMMARY,
  type ProgramRun,
  pathInOutput,
  programCheck,
  type RunOptions,
  runOptions,
  runProgram,
  wordsOf,
} from "./run-program.js";
import { type EmptyPasses, findEmptyPasses } from "./test-runs/empty-passes.js";
import { attach, type Verdict } from "./verdict.js";

const MAX_FAILURES_DETAILED = 10;
const MAX_FAILURES_NAMED = 50;
const MAX_DETAILS_LENGTH = 800;

/** The options of `junit`. */
export interface JUnitOptions extends RunOptions {
  /** The file that the command writes, or a directory of them, relative to `cwd`. Default: "junit.xml". */
  report?: string;
  /** The least number of tests that must pass, so that deleting or skipping tests does not help. Default: 1. */
  minTests?: number;
}

const optionsSchema = z.strictObject({
  ...runOptions,
  report: pathInOutput
    .refine((path) => !path.includes("*"), { error: "name the file, or the directory that holds the reports" })
    .default("junit.xml"),
  minTests: wholeNumber(1).default(1),
});

const startOf = (path: string): Promise<string> => text(createReadStream(path, { end: 64 * 1024 }));

/** The reports at `path`. Links are not followed, so that no report from outside `outputDir` is read or removed. */
export async function findReports(outputDir: string, path: string): Promise<string[]> {
  const directory = await directoryIn(outputDir, path);
  if (!directory) {
    const parent = await directoryIn(outputDir, dirname(path));
    const file = parent && join(parent, basename(path));
    return file && (await lstat(file).catch(() => undefined))?.isFile() ? [file] : [];
  }
  const reports: string[] = [];
  for (const entry of await readdir(directory, { withFileTypes: true })) {
    const file = join(directory, entry.name);
    if (entry.isFile() && /\.xml$/i.test(file) && /<testsuites?[\s/>]|^\s*$/.test(await startOf(file))) {
      reports.push(file);
    }
  }
  return reports.sort();
}

/** Some runners do not make the directory of their report. This makes it level by level, so that no link leads out. */
export async function makeDirectory(outputDir: string, path: string): Promise<void> {
  if (dirname(path) === path) return;
  await makeDirectory(outputDir, dirname(path));
  const parent = await directoryIn(outputDir, dirname(path));
  if (parent) await mkdir(join(parent, basename(path))).catch(() => {});
}

export function titleOf({ classname, suite, name }: JUnitCase): string {
  const group = [classname, suite].find((label) => label && label !== "test" && label !== name);
  return group ? `${group} > ${name}` : name;
}

function describeFailure(failure: JUnitCase, maxLength: number): string {
  const { message = "", details = "" } = failure;
  const squeezed = (text: string) => text.replace(/\s+/g, "");
  const reason = squeezed(details).includes(squeezed(message)) ? details : `${message}\n${details}`;
  // Frames inside the runner say nothing about the work.
  const ownFrames = reason.replace(/^[ \t]+at .*(node:|node_modules|org\.junit\.|reflect\.).*\n?/gm, "");
  return `${titleOf(failure)} ${failure.status}:\n${clip(ownFrames.trim() || "no reason given", maxLength)}`;
}

async function failingTests(submission: Submission<unknown>, report: JUnitReport, summary: string): Promise<Verdict> {
  const failures = report.cases.filter(({ status }) => status === "failed" || status === "errored");
  const describe = (shown: JUnitCase[], maxLength: number) =>
    [summary, ...shown.map((failure) => describeFailure(failure, maxLength))].join("\n\n");
  const evidence = describe(failures.slice(0, MAX_FAILURES_DETAILED), MAX_DETAILS_LENGTH);
  const whole = describe(failures, Number.POSITIVE_INFINITY);
  const headlineOf = (failure: JUnitCase): string =>
    [titleOf(failure), failure.message?.split("\n", 1)[0]].filter(Boolean).join(": ").slice(0, 300);
  const named = firstFew(failures.map(headlineOf), MAX_FAILURES_NAMED).map((line) => `- ${line}`);
  return {
    status: "fail",
    evidence,
    fix: ["Make these tests pass, without removing, skipping or weakening them:", ...named].join("\n"),
    score: report.passed / (report.passed + failures.length),
    ...(whole !== evidence && { attachments: [await attach(submission, "failures", whole)] }),
  };
}

async function judge(
  submission: Submission<unknown>,
  run: ProgramRun,
  report: JUnitReport,
  { passes: emptyPasses, unrun }: EmptyPasses,
  minTests: number,
): Promise<Verdict> {
  const { total, passed, failed, errored, skipped, suiteErrors } = report;
  const summary =
    `${plural(total, "test")}: ${passed} passed, ${failed} failed, ${errored} errored, ${skipped} skipped.` +
    (emptyPasses > 0 ? ` Not counted: ${emptyPasses} of the passes, for a file or a suite in which no test ran.` : "");
  if (failed + errored > 0) return failingTests(submission, report, summary);
  if (suiteErrors.length > 0) {
    const evidence = `${summary} Outside any test:\n${clip(suiteErrors.join("\n"), 4 * MAX_DETAILS_LENGTH)}`;
    return { status: "fail", evidence, fix: "Fix what breaks outside the tests, or ends the run early." };
  }
  if (unrun.length > 0) return cutShortRun(run, `${summary}\n${clip(unrun.join("\n"), 4 * MAX_DETAILS_LENGTH)}`);
  if (passed - emptyPasses < minTests) {
    const fix = `Make at least ${plural(minTests, "test")} run and pass. A skipped test does not count.`;
    return run.withLog({ status: "fail", evidence: `${summary} ${run.ending}`, fix });
  }
  if (!run.succeeded) return failedRun({ ...run, ending: `${summary} But ${run.ending}` });
  if (run.tests.isCutShort) return cutShortRun(run, `${summary} ${NO_SUMMARY}`);
  return { status: "pass", evidence: summary, score: 1 };
}

/**
 * Runs a test command in `outputDir` and reads the JUnit XML report that it writes; any earlier report is removed
 * first. It passes only if the command exits with code 0, no test fails and at least `minTests` pass.
 */
export function junit<Output = unknown>(...call: ProgramCall<JUnitOptions>): Evaluator<Output> {
  const program = parseProgram("junit", optionsSchema, call);
  const { command, args, cwd, report, minTests } = program;
  const path = join(cwd, report);
  return programCheck<Output>(program, { junit: command, args, cwd, minTests }, async (submission) => {
    const { outputDir } = submission;
    for (const stale of await findReports(outputDir, path)) await rm(stale);
    if (await directoryIn(outputDir, cwd)) await makeDirectory(outputDir, dirname(path));
    const run = await runProgram(program, submission);
    if ("status" in run) return run;
    if (run.timedOut) return failedRun(run);

    const files = await findReports(outputDir, path);
    if (files.length === 0) {
      const fix = `Make the tests run, so that the command writes its JUnit report to ${report}.`;
      return run.withLog({ status: "fail", evidence: `${run.ending} It wrote no report to ${report}.`, fix });
    }
    const reports: JUnitReport[] = [];
    const empty: EmptyPasses = { passes: 0, unrun: [] };
    try {
      for (const file of files) {
        const read = await readReport(file);
        reports.push(read.report);
        const { passes, unrun } = findEmptyPasses(read, join(outputDir, cwd), wordsOf(program));
        empty.passes += passes;
        empty.unrun.push(...unrun);
      }
    } catch (error) {
      const ending = `${run.ending} ${messageOf(error)}`;
      return run.succeeded ? run.withLog({ status: "error", evidence: ending }) : failedRun({ ...run, ending });
    }
    const merged = reportOf(
      reports.flatMap(({ cases }) => cases),
      reports.flatMap(({ suiteErrors }) => suiteErrors),
    );
    return judge(submission, run, merged, empty, minTests);
  });
}
