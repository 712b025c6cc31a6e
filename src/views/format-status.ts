import { describeUndone } from "../core/loop/changed-files.js";
import { plural } from "../core/text.js";
import { spotChecksInWords } from "./spot-checks.js";
import type { BatchStatus, OpenItem, ProjectStatus, SprintStatus, Status } from "./status.js";
import {
  answerInWords,
  count,
  countsInWords,
  duration,
  keptInWords,
  oneLine,
  refusedInWords,
  spend,
  spendByRole,
  titleOf,
  unchangedInWords,
  unlistedInWords,
} from "./words.js";

const MAX_LISTED = 10;
const MAX_PATH_LENGTH = 1000;

type Fact = [label: string, value: string | false | undefined];

function facts(list: Fact[]): string {
  return list
    .flatMap(([label, value]) => (value ? `  ${label.padEnd(10)}${oneLine(value, MAX_PATH_LENGTH)}` : []))
    .join("\n");
}

function listed<T>(heading: string, list: readonly T[], linesOf: (item: T) => (string | undefined)[]): string {
  if (list.length === 0) return "";
  const entries = list.slice(0, MAX_LISTED).map((item) => `  ${linesOf(item).filter(Boolean).join("\n      ")}`);
  const more = list.length - MAX_LISTED;
  return [heading, ...entries, ...(more > 0 ? [`  and ${count(more)} more`] : [])].join("\n");
}

function times({ activeMs, updatedAt }: { activeMs?: number; updatedAt?: string }): string {
  const ago = updatedAt && `last activity ${duration(Math.max(0, Date.now() - Date.parse(updatedAt)))} ago`;
  return [activeMs !== undefined && `ran for ${duration(activeMs)}`, ago].filter(Boolean).join("; ");
}

const ownerOf = ({ owner }: SprintStatus | ProjectStatus) => owner && `${owner.pid} on ${owner.host}`;

const faultsOf = ({ faults, bestAttempt }: SprintStatus): string =>
  listed(
    `Not passing in attempt ${bestAttempt}:`,
    faults,
    ({ status, criterionId, description, required, evidence, fix }) => [
      `${status} ${oneLine(criterionId, 60)}${required ? "" : " (optional)"}: ${oneLine(description)}`,
      evidence && `found: ${oneLine(evidence, 300)}`,
      fix && `fix: ${oneLine(fix, 300)}`,
    ],
  );

const openItems = (heading: string, open: OpenItem[]): string =>
  listed(heading, open, ({ id, status, reason, message, workDir }) => [
    `${oneLine(id, 100)}: ${status}${reason ? ` (${oneLine(reason)})` : ""}`,
    oneLine(message, 300),
    workDir && oneLine(workDir, MAX_PATH_LENGTH),
  ]);

function sprintParts(sprint: SprintStatus): string[] {
  const { objective, attempts, criteria, step, limits, usage, answer, status } = sprint;
  const isUnfinished = status === "running" || status === "interrupted" || sprint.reason === "aborted";
  const best =
    criteria &&
    `; the best is attempt ${sprint.bestAttempt}, with ${criteria.passing} of ${criteria.total} criteria passing`;
  const roles = spendByRole([{ usage: sprint.usageByStep, unpricedTokens: sprint.unpricedTokens }]);
  return [
    facts([
      ["Error", sprint.error?.message],
      ["Task", objective && titleOf(objective)],
      ["Step", isUnfinished && step && `the ${step.name} of attempt ${step.attempt}`],
      ["Attempts", `${attempts}${best ?? ""}`],
      ["Latest", sprint.unchangedFrom !== undefined && unchangedInWords(sprint.unchangedFrom)],
      ["Cost", `${spend(usage, limits.maxCostUsd)}${roles && ` (${roles})`}`],
      ["Time", times(sprint)],
      ["Answer", answer && answerInWords(answer)],
      ["Output", sprint.editedBy && `as edited by ${sprint.editedBy}`],
      ["Process", ownerOf(sprint)],
      ["Files", sprint.outputDir],
      ["Put back", sprint.restored?.join(", ")],
      ["Undone", sprint.undone && describeUndone(sprint.undone)],
    ]),
    faultsOf(sprint),
    listed("Guidance, latest first:", sprint.guidance?.toReversed() ?? [], ({ by = "A person", note }) => [
      oneLine(`${by}: ${note}`, 300),
    ]),
    listed("Set aside, latest first:", sprint.kept?.toReversed() ?? [], (kept) => [
      oneLine(keptInWords(kept), 300),
      oneLine(kept.path ?? kept.snapshot ?? "", MAX_PATH_LENGTH),
    ]),
  ];
}

function projectParts(project: ProjectStatus): string[] {
  const { current, total, counts, usage } = project;
  const kept = [...project.tampering, ...project.kept];
  return [
    facts([
      ["Features", `${count(total)}${total > 0 ? `: ${countsInWords(counts)}` : ""}`],
      ["Sprint", current && `${oneLine(current.objective ?? "", 120)} (${plural(current.attempts, "attempt")} so far)`],
      ["Cost", spend(usage)],
      ["Time", times(project)],
      ["Process", ownerOf(project)],
    ]),
    current ? faultsOf(current) : "",
    openItems("Features that are open:", project.open),
    listed("Set aside:", kept, ({ message, ref }) => [oneLine(message, 300), oneLine(ref, MAX_PATH_LENGTH)]),
  ];
}

function batchParts(batch: BatchStatus): string[] {
  const { total, counts, usage, open } = batch;
  const waiting = open.filter(({ reason }) => reason === "needs-human");
  return [
    facts([
      ["Items", `${count(total)}${total > 0 ? `: ${countsInWords(counts)}` : ""}`],
      ["To do", batch.notReached ? `${count(batch.notReached)} more, not reached yet` : undefined],
      ["Earlier", batch.unlisted ? unlistedInWords(batch.unlisted) : undefined],
      ["Sample", batch.spotChecks && spotChecksInWords(batch.spotChecks)],
      ["Refused", batch.refused ? refusedInWords(batch.refused) : undefined],
      ["Cost", spend(usage)],
      ["Time", times(batch)],
    ]),
    openItems("Waiting for a person:", waiting),
    openItems("Other items that have not passed:", open.slice(waiting.length)),
  ];
}

/** A status as a screenful of plain text. Text from users and models cannot drive a terminal from it. */
export function formatStatus(status: Status): string {
  const parts =
    status.kind === "sprint"
      ? sprintParts(status)
      : status.kind === "project"
        ? projectParts(status)
        : batchParts(status);
  const headline = `${status.status.toUpperCase()}: ${status.kind} ${oneLine(status.dir, MAX_PATH_LENGTH)}${status.inStore ? ", in the store" : ""}`;
  return [`${headline}\n${oneLine(status.message, 2000)}`, ...parts].filter(Boolean).join("\n\n");
}
