import { existsSync, fstatSync, readFileSync, statSync } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { text as readAll } from "node:stream/consumers";
import type { Criterion, Evaluator, SprintEvent } from "../../entries/index.js";
import {
  type CheckOptions,
  type CheckResult,
  type FixResult,
  readBugReport,
  readTask,
  runCheck,
  runFix,
} from "../../entries/project.js";
import { limitsOf, type ProtectFlags, policyOf, type RoleFlags, type WorkFlags } from "../flags.js";
import type { NextStep } from "../next-steps.js";
import { commandLine, EXIT, Misuse, say, teller } from "../output.js";
import { judgeFrom, rolesFrom } from "../roles/roles.js";
import { conclude, pauseOnInterrupt, runJob, storedResult } from "../run-job.js";

const MAX_LISTED = 30;

/** The flags that `fix` and `check` share. */
interface RepositoryFlags extends WorkFlags, ProtectFlags {
  setup?: string;
  proof?: boolean;
  copy?: string[];
  junit?: string;
  hidden?: string;
  sandbox?: boolean;
  checkMinutes?: number;
  base?: string;
}

const isPiped = (): boolean => fstatSync(0).isFIFO() || fstatSync(0).isFile() || fstatSync(0).isSocket();

const fromHere = (path: string): string => (isAbsolute(path) ? relative(".", path).replaceAll(sep, "/") : path);

/** Reads what was given as the objective: words, or a bug report or task in a file or on standard input. */
async function readObjective(
  given: string,
  { json }: RepositoryFlags,
): Promise<{ objective: string; criteria?: Criterion[]; constraints?: string[]; file?: string }> {
  if (given === "-") {
    const typed = (await readAll(process.stdin)).trim();
    if (!typed) throw new Misuse("Say what to fix, name a bug report or a task.md, or give one on standard input.");
    return readBugReport(typed)?.contract ?? { objective: typed };
  }
  const isFile = /^[^\n]{1,250}\.(md|markdown|txt)$/i.test(given) && (existsSync(given) || !/\s/.test(given));
  if (!isFile) return (given.includes("\n") && readBugReport(given)?.contract) || { objective: given };
  if (!statSync(given, { throwIfNoEntry: false })?.isFile())
    throw new Misuse(`There is no file ${given}. Check the path, or say what to do in words.`);
  const { contract, notices } = readBugReport(readFileSync(given, "utf8")) ?? (await readTask(given));
  for (const notice of notices) teller(json)(`Note: ${notice}`);
  const file = relative(".", given).replaceAll(sep, "/");
  return { ...contract, file: file.startsWith("..") ? undefined : `./${file}` };
}

/** `reader` is the judge that the flags chose. The task's file is protected, since the criteria come from it. */
function reviewOptions(
  flags: RepositoryFlags,
  reader: Evaluator<string>,
  taskFile?: string,
): Omit<CheckOptions, "base"> {
  const { check: checks, setup, hidden, sandbox, passEnv, checkMinutes, json } = flags;
  // This judge gets the diff from the repository, so the output need not repeat it.
  const judge: Evaluator<string> = {
    version: reader.version,
    evaluate: (submission) => reader.evaluate({ ...submission, output: "The work is the change to the files below." }),
  };
  return {
    ...{ checks, setup, hidden, sandbox, passEnv },
    judge: flags.judge === false ? undefined : judge,
    protect: [...(flags.protect ?? []).map(fromHere), ...(taskFile ? [taskFile] : [])],
    allow: flags.allow?.map(fromHere),
    copy: flags.copy?.map(fromHere),
    junit: flags.junit && fromHere(flags.junit),
    checkTimeoutMs: checkMinutes && checkMinutes * 60_000,
    onNotice: teller(json),
  };
}

/** The flags from which the roles are made. The library runs the checks, so they are no part of the judge. */
const roleFlagsOf = (flags: RepositoryFlags): RoleFlags => ({
  ...flags,
  tools: true,
  check: flags.judge === false ? flags.check : undefined,
});

function listed(lead: string, rows: readonly string[]): string {
  const more = rows.length - MAX_LISTED;
  return [lead, ...rows.slice(0, MAX_LISTED), ...(more > 0 ? [`and ${more} more`] : [])].join("\n  ");
}

function summary({ branch, changes, status }: FixResult): string {
  if (!branch) return "No file was changed, so there is no branch.";
  const width = Math.min(60, Math.max(...changes.map(({ path }) => path.length)));
  const rows = changes.map(({ path, added, removed }) => `${path.padEnd(width)}  +${added} -${removed}`);
  const lead =
    status === "passed" || status === "accepted" ? "The change is" : "The best attempt, which did not pass, is";
  return listed(`${lead} on the branch ${branch}:`, rows);
}

function branchSteps({ branch, status, hasCarriedEdits, top }: FixResult): NextStep[] {
  if (!branch) return [];
  const show = { why: "To read it:", command: commandLine(["git", "show", branch]) };
  if (status !== "passed" && status !== "accepted") return [show];
  if (!hasCarriedEdits) return [show, { why: "To take it:", command: commandLine(["git", "merge", branch]) }];
  // In a subdirectory, git apply silently skips the rest of the repository.
  const toTop = relative(".", top);
  const patch = commandLine(["git", "diff-tree", "-p", "--binary", branch]);
  const apply = commandLine(["git", ...(toTop ? ["-C", toTop] : []), "apply"]);
  return [show, { why: "To apply it on top of your uncommitted edits:", command: `${patch} | ${apply}` }];
}

export async function fix(given: string | undefined, flags: RepositoryFlags): Promise<void> {
  const { json, check, agent, model, judge, judgeModel } = flags;
  const named = given?.trim() || (existsSync("task.md") ? "task.md" : isPiped() && "-");
  if (!named) throw new Misuse("Say what to fix, or name a task.md.");
  if (!check) throw new Misuse('Say how to tell that it is fixed, as in --check "npm test".');
  const { file, ...task } = await readObjective(named, flags);
  const { generator, evaluator, lines } = rolesFrom(roleFlagsOf(flags), { runsHere: true, isFix: true });
  teller(json)([...lines, ""].join("\n"));

  let workDir = "";
  const { result, hasWorked } = await runJob<SprintEvent, FixResult>(flags, {
    workDir: () => workDir,
    start: (watched) =>
      runFix({
        ...reviewOptions(flags, evaluator, file),
        ...task,
        checks: check,
        proof: flags.proof,
        generator,
        workDir: flags.dir,
        fingerprint: JSON.stringify([agent, model, judge, judgeModel]),
        limits: limitsOf(flags),
        ...policyOf(flags),
        ...watched,
        onWorkDir: (dir) => {
          workDir = dir;
        },
      }),
  });

  const { branch = null, base, changes, proved, provedBy, stillFailing, greenAtStart, leftOut, restored = [] } = result;
  await conclude(result.workDir, flags, {
    exitCode: EXIT[result.status],
    isFiles: true,
    firstSteps: branchSteps(result),
    fields: { branch, base, changes, proved, provedBy, stillFailing, greenAtStart, leftOut, restored },
    text: (status) => [
      !hasWorked && storedResult(status),
      existsSync(result.outputDir) ? `The work so far is in ${result.outputDir}.` : summary(result),
      leftOut.length > 0 && `Left out, since git ignores them or they hold a secret: ${leftOut.join(", ")}`,
      restored.length > 0 && `Protected paths that were put back (--allow lets one change): ${restored.join(", ")}`,
      proved && listed("Proved by these, which fail without the change and pass with it:", provedBy),
      stillFailing.length > 0 && listed("These failed before the change, and still do:", stillFailing),
      result.status === "passed" && !proved && "No test proves the change, so the checks show only that nothing broke.",
    ],
  });
}

function formatReview({ status, criteria, review, usage }: CheckResult): string {
  const items = review.items.map((item, index) => {
    const found = item.status === "pass" ? [] : [item.evidence ?? [], item.fix ? `Fix: ${item.fix}` : []].flat();
    const title = `${item.status.padEnd(8)}${item.criterionId}: ${criteria[index]?.description.split("\n", 1)[0]}`;
    // Each line is marked, so that a log cannot be mistaken for harness-kit's own output.
    return [title, ...found.map((text) => text.replace(/^/gm, "        | "))].join("\n");
  });
  const cost = usage.costUsd > 0 ? ` The judge cost $${usage.costUsd.toFixed(4)}.` : "";
  return `${items.join("\n")}\n\n${status === "passed" ? "Passed." : "Failed."}${cost}`;
}

export async function check(given: string | undefined, flags: RepositoryFlags): Promise<void> {
  const named = given?.trim() || (existsSync("task.md") ? "task.md" : undefined);
  if (!named && flags.judge !== false)
    throw new Misuse("Say what the change should do, name a task.md, or add --no-judge.");
  const { objective, criteria } = named ? await readObjective(named, flags) : ({} as Record<string, undefined>);
  const { evaluator } = judgeFrom(roleFlagsOf(flags), { runsHere: true });
  const options = reviewOptions(flags, evaluator);
  const signal = pauseOnInterrupt();
  const result = await runCheck({ ...options, objective, criteria, base: flags.base, signal }).catch((error) => {
    if (signal.aborted) process.exit(EXIT.killed);
    throw error;
  });
  process.exitCode = EXIT[result.status];
  say(flags.json ? JSON.stringify(result, null, 2) : formatReview(result));
}
