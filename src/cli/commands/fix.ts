import { existsSync } from "node:fs";
import { relative } from "node:path";
import type { SprintEvent } from "../../index.js";
import { formatStatus, readStatus } from "../../observe/index.js";
import { type FixResult, runFix } from "../../project/index.js";
import { attemptLimitsOf, capsOf, policyOf } from "../flags.js";
import { saveInvocation, thisInvocation } from "../invocation.js";
import { type JobFlags, readObjective, reviewOptions, rolesFor } from "../job.js";
import { Misuse } from "../misuse.js";
import { formatSteps, type NextStep, nextSteps } from "../next-steps.js";
import { commandLine, EXIT, say } from "../output.js";
import { teller, watch } from "../watch.js";

const MAX_FILES_SHOWN = 30;

function summary({ branch, changes, status }: FixResult): string {
  if (!branch) return "No file was changed, so there is no branch.";
  const width = Math.min(60, Math.max(...changes.map(({ path }) => path.length)));
  const rows = changes.map(({ path, added, removed }) => `  ${path.padEnd(width)}  +${added} -${removed}`);
  const more = rows.length - MAX_FILES_SHOWN;
  const lead =
    status === "passed" || status === "accepted" ? "The change is" : "The best attempt, which did not pass, is";
  return [
    `${lead} on the branch ${branch}:`,
    ...rows.slice(0, MAX_FILES_SHOWN),
    ...(more > 0 ? [`  and ${more} more`] : []),
  ].join("\n");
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

export async function fix(given: string | undefined, flags: JobFlags): Promise<void> {
  const { json, check, agent, model, judge, judgeModel } = flags;
  if (!given?.trim() && !existsSync("task.md")) throw new Misuse("Say what to fix, or name a task.md.");
  if (!check) throw new Misuse('Say how to tell that it is fixed, as in --check "npm test".');
  const { file, ...task } = await readObjective(given?.trim() || "task.md", flags);
  const { generator, evaluator, lines } = rolesFor(flags);
  teller(json)([...lines, ""].join("\n"));

  let workDir = "";
  let hasWorked = false;
  const onEvent = ({ type }: SprintEvent): void => {
    if (type !== "run-started") return;
    hasWorked = true;
    saveInvocation(workDir);
  };
  const result = await watch({ json, own: {}, onEvent }, (watched) =>
    runFix({
      ...reviewOptions(flags, evaluator, file),
      ...task,
      checks: check,
      generator,
      workDir: flags.dir,
      fingerprint: JSON.stringify([agent, model, judge, judgeModel]),
      limits: { ...attemptLimitsOf(flags), ...capsOf(flags) },
      ...policyOf(flags),
      ...watched,
      onWorkDir: (dir) => {
        workDir = dir;
      },
    }),
  );

  process.exitCode = EXIT[result.status];
  const status = await readStatus(result.workDir);
  const { branch = null, base, changes, greenAtStart, leftOut, restored = [] } = result;
  const next = [...branchSteps(result), ...nextSteps(status, thisInvocation(), { isFiles: true })];
  const own = { branch, base, changes, greenAtStart, leftOut, restored, next };
  if (json) return say(JSON.stringify({ ...status, ...own }, null, 2));
  if (!hasWorked) say(`Nothing ran: this is the stored result.\n\n${formatStatus(status)}`);
  const parts = [
    existsSync(result.outputDir) ? `The work so far is in ${result.outputDir}.` : summary(result),
    leftOut.length > 0 && `Left out, since git ignores them or they hold a secret: ${leftOut.join(", ")}`,
    restored.length > 0 && `Protected paths that were put back (--allow lets one change): ${restored.join(", ")}`,
    result.status === "passed" &&
      greenAtStart.length === check.length &&
      "The checks passed before the change too, so they show only that nothing broke.",
    formatSteps(next),
  ];
  say(`\n${parts.filter(Boolean).join("\n\n")}`);
}
