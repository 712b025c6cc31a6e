import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { SprintContract } from "../../core/contract.js";
import { failureOf, HarnessError, messageOf } from "../../core/errors.js";
import { fingerprintOf } from "../../core/fingerprint.js";
import type { SprintState } from "../../core/journal/state.js";
import { type Redact, redactor, secretScrubber } from "../../core/secrets.js";
import type { Sources } from "../../core/sources.js";
import { clip } from "../../core/text.js";
import type { UsageTotal } from "../../core/usage.js";
import { parseOptions } from "../../core/validate.js";
import { type SprintOptions, settingsFrom } from "../../sprint/options.js";
import { type Address, placeOf, sprintAt } from "../../sprint/place.js";
import { readState } from "../../sprint/read-sprint.js";
import { OutputDirInUse } from "../../workspace/output-owner.js";
import type { Batch } from "./batch.js";
import { ItemLimiter } from "./item-limiter.js";
import type { BatchOutcome } from "./options.js";
import { usageIn } from "./spend.js";
import { storageOf } from "./storage.js";

const MAX_MESSAGE_LENGTH = 4000;
/** How long an item waits for a store that is down, and how often it looks. */
const OUTAGE = { longestMs: 20_000, lookEveryMs: 500 };

export interface Job extends Address {
  id: string;
  item: unknown;
}

const aboutItem = ({ id, item, workDir }: Job) => ({ id, item, workDir });

export interface Settled {
  outcome: BatchOutcome<unknown, unknown>;
  usage: UsageTotal;
}

type ItemRun =
  | ({ kind: "settled" } & Settled)
  /** Another process has the item. */
  | { kind: "locked" }
  /** The batch stopped before the item's turn came. */
  | { kind: "not-started" };

const notGiven = z.undefined({ error: "leave it out, since each job gets its own under root" }).optional();
const jobOptionsSchema = z.looseObject(
  { workDir: notGiven },
  { error: "return the options of runSprint, without workDir" },
);
const inStoreOptionsSchema = jobOptionsSchema.extend({ store: notGiven, id: notGiven });

/** Joins what a caller's `sprint` function returned to the place chosen for it. */
export function optionsAt(functionName: string, { workDir, store }: Address, given: unknown): SprintOptions<unknown> {
  const own = parseOptions(functionName, store ? inStoreOptionsSchema : jobOptionsSchema, given, "sprint()");
  return { ...own, ...(store ? { store, id: workDir } : { workDir }) } as SprintOptions<unknown>;
}

export function asError(thrown: unknown): Error {
  return thrown instanceof Error ? thrown : new Error(messageOf(thrown), { cause: thrown });
}

function isRefusedForCriteria(
  code: string | undefined,
  given: Partial<SprintContract>,
  sources: Sources | undefined,
  stored: SprintState,
): boolean {
  // Other sources, or another objective, hold another input, of which the stored verdict says nothing.
  if ((sources && fingerprintOf(sources)) !== stored.identity.sources) return false;
  if (!stored.purged && given.objective !== stored.contract?.objective) return false;
  // New criteria that are invalid, or that no evaluator covers, are refused before they are compared.
  const areOther = !stored.purged && !isDeepStrictEqual(given.criteria, stored.contract?.criteria);
  return code === "CONTRACT_CHANGED" || (code === "INVALID_OPTIONS" && areOther);
}

/** Keeps the reason beside the job, for `readBatch`. `contract` is that of the run that threw, and may be invalid. */
export async function saveError(
  {
    id,
    workDir,
    store,
    contract,
    sources,
  }: Omit<Job, "item"> & { contract?: Partial<SprintContract>; sources?: Sources },
  thrown: unknown,
  redact?: Redact,
): Promise<void> {
  const { message, code } = failureOf(thrown);
  try {
    const record = await readState(placeOf("runBatch", sprintAt({ workDir, store }))).catch(() => undefined);
    const kept = record?.purged
      ? "The message is not kept, because the sprint was purged."
      : clip(redactor(secretScrubber(), redact)(message), MAX_MESSAGE_LENGTH);
    const keepsStatus = record && contract && isRefusedForCriteria(code, contract, sources, record);
    const { prepareItem, writeError } = storageOf(store);
    await prepareItem(workDir, id);
    await writeError(workDir, { message: kept, code, ...(keepsStatus && { keepsStatus }) });
  } catch {
    // The place cannot be written, which is most likely the error itself. The caller is still told of it.
  }
}

export async function errored(job: Job, thrown: unknown): Promise<Settled> {
  const outcome = { ...aboutItem(job), status: "errored", stored: false, error: asError(thrown) } as const;
  return { outcome, usage: await usageIn(sprintAt(job)) };
}

async function runOrRead(job: Job, options: SprintOptions<unknown>, limiter: ItemLimiter): Promise<ItemRun> {
  try {
    const result = await limiter.run(options);
    const outcome = {
      ...aboutItem(job),
      status: result.status,
      result,
      stored: !limiter.didWork,
    } as Settled["outcome"];
    return { kind: "settled", outcome, usage: { ...result.usage } };
  } catch (thrown) {
    const code = thrown instanceof HarnessError ? thrown.code : undefined;
    if (code === "WORKDIR_LOCKED" && !(thrown instanceof OutputDirInUse)) return { kind: "locked" };
    if (code !== "SPRINT_PURGED") throw thrown;
    const { ending, usage } = await readState(placeOf("runBatch", sprintAt(job)));
    return {
      kind: "settled",
      outcome: { ...aboutItem(job), status: ending?.status, stored: true, purged: true } as Settled["outcome"],
      usage,
    };
  }
}

async function tryItem(batch: Batch, job: Job): Promise<ItemRun> {
  const limiter = new ItemLimiter(batch, job);
  let redact: Redact | undefined;
  let contract: SprintContract | undefined;
  let sources: Sources | undefined;
  try {
    const options = optionsAt("runBatch", job, await limiter.loadOptions(() => batch.settings.sprint(job.item)));
    if (typeof options.contract !== "function") contract = options.contract;
    sources = options.sources;
    ({ redact, sources } = settingsFrom(options));
    await batch.storage.prepareItem(job.workDir, job.id);
    const run = await runOrRead(job, options, limiter);
    const wasCutShort = run.kind === "settled" && run.outcome.result?.reason === "aborted" && limiter.didPause;
    if (wasCutShort) batch.cutShortBy = batch.generationsStopped;
    return run;
  } catch (thrown) {
    if (limiter.didPause && thrown === batch.settings.signal?.reason) return { kind: "not-started" };
    await saveError({ ...job, contract, sources }, thrown, redact);
    return { kind: "settled", ...(await errored(job, thrown)) };
  } finally {
    limiter.dispose();
  }
}

/** Never rejects. An item waits out a short outage of the store. A long one stops the batch, or every item would fail. */
export async function runItem(batch: Batch, job: Job): Promise<ItemRun> {
  let deadline: number | undefined;
  for (;;) {
    const run = await tryItem(batch, job);
    const error = run.kind === "settled" && run.outcome.error;
    if (!error || !job.store || failureOf(error).code !== "STORE_UNAVAILABLE") return run;
    deadline ??= performance.now() + OUTAGE.longestMs;
    let isUp: boolean;
    do {
      await sleep(OUTAGE.lookEveryMs);
      isUp = await batch.catchUp();
      if (!isUp && performance.now() > deadline) batch.stop({ reason: "store-unavailable", message: error.message });
    } while (!isUp && !batch.stopped);
    if (batch.stopped || performance.now() > deadline) return run;
  }
}
