import pMap, { pMapIterable } from "p-map";
import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { HarnessError, messageOf } from "../core/errors.js";
import { fingerprintOf, versionOf } from "../core/fingerprint.js";
import type { RetryPolicy } from "../core/limits.js";
import { NO_DIRECTORY } from "../core/paths.js";
import type { Evaluator, ReviewItem } from "../core/roles.js";
import type { StoreOption } from "../core/store.js";
import {
  abortSignal,
  aFunction,
  parseOptions,
  positiveNumber,
  storeSchema,
  trueOrFalse,
  wholeNumber,
} from "../core/validate.js";
import { unsettledItems } from "../core/verdict.js";
import { readBatch } from "../jobs/batch/read-batch.js";
import { storageOf } from "../jobs/batch/storage.js";
import { sprintAt } from "../sprint/place.js";
import type { SprintRecord, StoredSprintRecord } from "../sprint/read-sprint.js";
import { type Evaluation, regrade } from "../sprint/review.js";
import { type Item, itemAt } from "../views/rows.js";
import { nameOf, readTarget, type Target, type Where } from "../views/target.js";

const FORMAT_VERSION = 1;

/** What judges one item again. */
export interface Grader {
  evaluator: Evaluator<never>;
  /** Default: the item's own. */
  criteria?: Criterion[];
  retry?: RetryPolicy;
  /** Stands for whatever the evaluator's own fingerprint leaves out. A change means that the item is judged afresh. */
  fingerprint?: string;
}

/** The options of `regradeBatch`. */
export interface RegradeBatchOptions<Recorded = SprintRecord> extends StoreOption {
  /** Called for each item that has an output. Undefined skips it, and a throw is its `error`. */
  grader: (item: { id: string; record: Recorded }) => Grader | undefined | Promise<Grader | undefined>;
  /** Default: 4. */
  concurrency?: number;
  /** Judge again what an unfinished call has judged in the same way. Default: false. */
  fresh?: boolean;
  /** No item is begun once this call has spent so much. Default: none. */
  maxCostUsd?: number;
  /** Ends the iteration by throwing its reason. */
  signal?: AbortSignal;
}

type InStoreOptions = RegradeBatchOptions<StoredSprintRecord>;

/** One item's new review, or why it has none. */
export interface RegradeOutcome {
  id: string;
  /** The item's own, which does not change. */
  status: Exclude<Item["status"], "not-reached">;
  /** `differs`: the review as a whole, or a criterion, has another verdict, or a new criterion does not pass. */
  result: "same" | "differs" | "skipped" | "errored" | "over-budget";
  /** Whether the stored review passed. */
  passedBefore?: boolean;
  review?: Evaluation;
  /** `before` is missing for a new criterion. */
  changes: (ReviewItem & { before?: ReviewItem["status"] })[];
  /** True if an earlier call, which did not finish, made the review. */
  stored?: boolean;
  /** What this call spent on it. */
  costUsd: number;
  error?: string;
}

const optionsSchema = z.strictObject({
  grader: aFunction<RegradeBatchOptions["grader"]>(),
  concurrency: wholeNumber(1).default(4),
  fresh: trueOrFalse.default(false),
  maxCostUsd: positiveNumber.optional(),
  signal: abortSignal.optional(),
  store: storeSchema.optional(),
});

const savedSchema = z.object({
  formatVersion: z.literal(FORMAT_VERSION),
  /** The evaluator's version, until the regrade that made the review has finished. */
  openFor: z.string().optional(),
  review: z.looseObject({
    passed: z.boolean(),
    items: z.array(z.looseObject({ criterionId: z.string(), status: z.enum(["pass", "fail", "error", "skipped"]) })),
  }),
});

/** A task file numbers its criteria, so adding one shifts the ids. They are matched by their words first. */
function changesIn({ contract, review: old }: SprintRecord, criteria: Criterion[], review: Evaluation) {
  const stored = (contract?.criteria ?? []).map((criterion, index) => ({
    ...criterion,
    status: old?.items[index]?.status,
  }));
  const wordings = new Set(criteria.map(({ description }) => description));
  const [byId, byWords] = [
    new Map(stored.map((one) => [one.id, one])),
    new Map(stored.map((one) => [one.description, one])),
  ];
  return review.items.flatMap((item, index) => {
    const { id, description } = criteria[index] as Criterion;
    const sameId = byId.get(id);
    const reworded = sameId && !wordings.has(sameId.description) ? sameId : undefined;
    const before = (sameId?.description === description ? sameId : (byWords.get(description) ?? reworded))?.status;
    return item.status === (before ?? "pass") ? [] : { ...item, before };
  });
}

/** Every stored item counts, whether the latest input has it or not. */
async function* itemsOf(target: Target): AsyncGenerator<Item> {
  const { kind, dir, store } = target;
  if (kind === "batch") for await (const item of readBatch(dir, { store })) yield { ...item, store };
  else yield (await itemAt({ workDir: dir, store, name: nameOf(target) })) as Item;
}

/**
 * Judges every stored output under `dir` again, and yields the outcomes in order. It generates nothing and changes no
 * verdict. Each review is kept with its item, so a call that was stopped goes on where it was. After one that
 * finished, the next judges afresh.
 */
export function regradeBatch(dir: Exclude<Where, string>, options: InStoreOptions): AsyncGenerator<RegradeOutcome>;
export function regradeBatch(
  dir: Where,
  options: InStoreOptions & Required<StoreOption>,
): AsyncGenerator<RegradeOutcome>;
export function regradeBatch(dir: Where, options: RegradeBatchOptions): AsyncGenerator<RegradeOutcome>;
export async function* regradeBatch(dir: Where, options: unknown): AsyncGenerator<RegradeOutcome> {
  const settings = parseOptions("regradeBatch", optionsSchema, options);
  const { grader, concurrency, fresh, maxCostUsd = Infinity, signal } = settings;
  const target = await readTarget("regradeBatch", dir, settings);
  if (target.kind === "project") {
    throw new HarnessError("INVALID_OPTIONS", `${dir} is a project. Only a batch or a sprint can be regraded.`);
  }
  let spentUsd = 0;
  const { readKept, keep } = storageOf(target.store);
  const savedAt: [workDir: string, name: string][] = [];

  async function judge(item: Item): Promise<RegradeOutcome> {
    const { id, workDir, record } = item;
    const status = item.status as RegradeOutcome["status"];
    const outcome: RegradeOutcome = { id, status, result: "skipped", changes: [], costUsd: 0 };
    const recordUsage = ({ costUsd = 0 }: { costUsd?: number }): void => {
      outcome.costUsd += costUsd;
      spentUsd += costUsd;
    };
    signal?.throwIfAborted();
    try {
      const given = record?.review && (await grader({ id, record }));
      if (!record || !given) return outcome;
      const { evaluator, retry, fingerprint, criteria = record.contract?.criteria ?? [] } = given;
      const { output, bestAttempt, editedBy } = record;
      const judging = { criteria, fingerprint, evaluator: evaluator.fingerprint, output, bestAttempt, editedBy };
      const name = `regrade-${fingerprintOf(judging).slice(0, 32)}`;
      const openFor = versionOf([evaluator], { outputDir: record.outputDir ?? NO_DIRECTORY });
      const earlier = fresh ? undefined : savedSchema.safeParse(await readKept(workDir, name)).data;
      const saved = earlier?.openFor === openFor ? (earlier.review as unknown as Evaluation) : undefined;
      if (!saved && spentUsd >= maxCostUsd) return { ...outcome, result: "over-budget" };
      const asked = { evaluator: evaluator as Evaluator<unknown>, criteria, retry, signal, recordUsage };
      const review = saved ?? (await regrade(sprintAt(item), asked));
      const [unjudged] = unsettledItems(criteria, review.items);
      if (unjudged)
        throw new Error(`Could not judge "${unjudged.criterionId}": ${unjudged.evidence ?? unjudged.status}`);
      if (!saved) await keep(workDir, name, { formatVersion: FORMAT_VERSION, openFor, review });
      savedAt.push([workDir, name]);
      const [changes, passedBefore] = [changesIn(record, criteria, review), record.review?.passed];
      const result = changes.length > 0 || review.passed !== passedBefore ? "differs" : "same";
      return { ...outcome, result, passedBefore, review, changes, stored: saved !== undefined };
    } catch (error) {
      signal?.throwIfAborted();
      return { ...outcome, result: "errored", error: messageOf(error) };
    }
  }

  let isFinished = true;
  // Room for results to wait, so that one slow item does not hold up those behind it.
  for await (const outcome of pMapIterable(itemsOf(target), judge, { concurrency, backpressure: concurrency * 8 })) {
    isFinished &&= outcome.result !== "errored" && outcome.result !== "over-budget";
    yield outcome;
  }
  const close = async ([workDir, name]: [string, string]) =>
    keep(workDir, name, { ...(await readKept(workDir, name)), openFor: undefined });
  if (isFinished) await pMap(savedAt, close, { concurrency: 8 });
}
