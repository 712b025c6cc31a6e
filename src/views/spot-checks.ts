import { isRequired } from "../core/contract.js";
import { sha256 } from "../core/fingerprint.js";
import type { Answer } from "../core/journal/events.js";
import { plural } from "../core/text.js";
import { wilson } from "../core/wilson.js";
import type { SprintRecord } from "../sprint/read-sprint.js";
import type { Item } from "./rows.js";
import { readView } from "./sprint-view.js";
import { count } from "./words.js";

/** An item that the evaluator passed, whatever a person has said since. */
export interface Pass {
  /** Its place in the random order in which passes are dealt out. It never changes, so no sample has to be stored. */
  rank: number;
  passedAt: string;
  check?: { isWrong: boolean; at: string };
}

/** What people found in a random sample of a batch's passes. */
export interface SpotChecks {
  /** The passes that the sample is drawn from, overturned ones included. */
  passes: number;
  checked: number;
  wrong: number;
  /** The 95% interval of the share of `passes` that are wrong. */
  low: number;
  high: number;
  /** Checks that were made ahead of their turn in the random order, and count once it comes. */
  outOfTurn: number;
  /** Passes that are newer than the sample. */
  newer: number;
}

/** Whether these marks say that a criterion which a pass needed was passed wrongly. */
export function faultsAPass({ contract }: SprintRecord, marks: Answer["marks"] = {}): boolean {
  return contract?.criteria.some((criterion) => isRequired(criterion) && marks[criterion.id] === "wrong") ?? false;
}

export async function passOf({ id, workDir, store, record, error }: Item): Promise<Pass | undefined> {
  if (!record || error || record.purged || (record.status !== "passed" && !record.answer?.overturned)) return undefined;
  const { answer, startedAt, updatedAt } = record;
  const rank = Number.parseInt(sha256(`${startedAt} ${id}`).slice(0, 13), 16);
  const isChecked = answer?.decision === "confirm" || answer?.overturned;
  if (!isChecked && !record.undone) return { rank, passedAt: updatedAt };
  const { passedAt = startedAt } = await readView({ workDir, store });
  if (!isChecked) return { rank, passedAt };
  const isWrong = answer.overturned === true || faultsAPass(record, answer.marks);
  return { rank, passedAt, check: { isWrong, at: updatedAt } };
}

export const byRank = (a: Pass, b: Pass): number => a.rank - b.rank;

/**
 * Only an unbroken run from the start of the random order is a random sample. A pass that a person looked up because
 * it seemed wrong, or skipped because it seemed hard, would otherwise tilt the figure.
 */
export function spotChecksOf(passes: Pass[]): SpotChecks {
  const ordered = passes.toSorted(byRank);
  const times = ordered.flatMap(({ check }) => check?.at ?? []).sort();
  // New passes fall anywhere in the order, and must not take away what is known of the earlier ones.
  const samples = [undefined, times.at(-1), times[0]].map((until) => {
    const drawnFrom = ordered.filter(({ passedAt }) => until === undefined || passedAt <= until);
    const gap = drawnFrom.findIndex(({ check }) => !check);
    return { size: drawnFrom.length, sample: gap === -1 ? drawnFrom : drawnFrom.slice(0, gap) };
  });
  const { size, sample } = samples.reduce((best, one) => (one.sample.length > best.sample.length ? one : best));
  const [checked, wrong] = [sample.length, sample.filter(({ check }) => check?.isWrong).length];
  const share = wrong / checked;
  const [low, high] = checked === 0 ? [0, 1] : checked === size ? [share, share] : wilson(share, checked);
  return { passes: size, checked, wrong, low, high, outOfTurn: times.length - checked, newer: ordered.length - size };
}

export function spotChecksInWords({ passes, checked, wrong, low, high, outOfTurn, newer }: SpotChecks): string {
  // The interval is rounded outwards, so that the claim is never stronger than the sample.
  const percent = (share: number, round: (tenths: number) => number) => `${round(share * 1000) / 10}%`;
  const found = `We checked ${count(checked)} of ${count(passes)} passes, and found ${count(wrong)} wrong`;
  const range =
    wrong === 0
      ? `at most ${percent(high, Math.ceil)}`
      : `between ${percent(low, Math.floor)} and ${percent(high, Math.ceil)}`;
  const rate = percent(wrong / checked, Math.round);
  return [
    checked === 0
      ? `None of the ${count(passes)} passes has been checked in the random order.`
      : `${found} (${rate}).${checked < passes ? ` With 95% confidence, ${range} of them are wrong.` : ""}`,
    newer > 0 && `That leaves out ${plural(newer, "newer pass", "newer passes")}.`,
    outOfTurn > 0 && `${plural(outOfTurn, "check")} made out of turn will count when the random order gets there.`,
  ]
    .filter(Boolean)
    .join(" ");
}
