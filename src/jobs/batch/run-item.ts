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
import { usageIn } from "./notices.js";
import type { BatchOutcome } from "./options.js";
import { storageOf } from "./storage.js";

const MAX_MESSAGE_LENGTH = 4000;
/** How long an item waits for a store that is down, and how often it looks. */
const OUTAGE = { longestMs: 20_000, lookEveryMs: 500 };

export interface Job extends Address {
  id: string;
  item: unknown;
}

export interface Settled {
  outcome: BatchOutcome<unknown, unknown>;
  usage: UsageTotal;
}

/** `locked`: another process has the item. `not-started`: the batch stopped before the item's turn came. */
type ItemRun = Settled | "locked" | "not-started";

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

/** What is known of the options of a run that threw. They may be invalid. */
interface Tried {
  contract?: Partial<SprintContract>;
  sources?: Sources;
  redact?: Redact;
}

function isRefusedForCriteria(code: string | undefined, { contract, sources }: Tried, stored: SprintState): boolean {
  // Other sources, or another objective, hold another input, of which the stored verdict says nothing.
  if (!contract || (sources && fingerprintOf(sources)) !== stored.identity.sources) return false;
  if (!stored.purged && contract.objective !== stored.contract?.objective) return false;
  // New criteria that are invalid, or that no evaluator covers, are refused before they are compared.
  const areOther = !stored.purged && !isDeepStrictEqual(contract.criteria, stored.contract?.criteria);
  return code === "CONTRACT_CHANGED" || (code === "INVALID_OPTIONS" && areOther);
}

/** Keeps the reason beside the job, for `readBatch`. */
export async function saveError(job: Omit<Job, "item">, thrown: unknown, tried: Tried): Promise<void> {
  const { id, workDir, store } = job;
  const { message, code } = failureOf(thrown);
  try {
    const record = await readState(placeOf("runBatch", sprintAt(job))).catch(() => undefined);
    const kept = record?.purged
      ? "The message is not kept, because the sprint was purged."
      : clip(redactor(secretScrubber(), tried.redact)(message), MAX_MESSAGE_LENGTH);
    const keepsStatus = record && isRefusedForCriteria(code, tried, record);
    const { prepareItem, writeError } = storageOf(store);
    await prepareItem(workDir, id);
    await writeError(workDir, { message: kept, code, ...(keepsStatus && { keepsStatus }) });
  } catch {
    // The place cannot be written, which is most likely the error itself. The caller is still told of it.
  }
}

const settled = ({ id, item, workDir }: Job, rest: object, usage: UsageTotal): Settled =>
  ({ outcome: { id, item, workDir, ...rest }, usage }) as Settled;

export function failedWith(thrown: unknown) {
  const error = thrown instanceof Error ? thrown : new Error(messageOf(thrown), { cause: thrown });
  return { status: "errored", stored: false, error } as const;
}

export const errored = async (job: Job, thrown: unknown): Promise<Settled> =>
  settled(job, failedWith(thrown), await usageIn(job));

async function runOrRead(job: Job, options: SprintOptions<unknown>, limiter: ItemLimiter): Promise<ItemRun> {
  try {
    const result = await limiter.run(options);
    return settled(job, { status: result.status, result, stored: !limiter.didWork }, { ...result.usage });
  } catch (thrown) {
    const code = thrown instanceof HarnessError ? thrown.code : undefined;
    if (code === "WORKDIR_LOCKED" && !(thrown instanceof OutputDirInUse)) return "locked";
    if (code !== "SPRINT_PURGED") throw thrown;
    const { ending, usage } = await readState(placeOf("runBatch", sprintAt(job)));
    return settled(job, { status: ending?.status, stored: true, purged: true }, usage);
  }
}

async function tryItem(batch: Batch, job: Job): Promise<ItemRun> {
  const limiter = new ItemLimiter(batch, job);
  const tried: Tried = {};
  try {
    const options = optionsAt("runBatch", job, await limiter.loadOptions(() => batch.settings.sprint(job.item)));
    if (typeof options.contract !== "function") tried.contract = options.contract;
    tried.sources = options.sources;
    ({ redact: tried.redact, sources: tried.sources } = settingsFrom(options));
    await batch.storage.prepareItem(job.workDir, job.id);
    return await runOrRead(job, options, limiter);
  } catch (thrown) {
    if (limiter.didPause && thrown === batch.settings.signal?.reason) return "not-started";
    await saveError(job, thrown, tried);
    return errored(job, thrown);
  } finally {
    limiter.dispose();
  }
}

/** Never rejects. An item waits out a short outage of the store. A long one stops the batch, or every item would fail. */
export async function runItem(batch: Batch, job: Job): Promise<ItemRun> {
  let deadline: number | undefined;
  for (;;) {
    const run = await tryItem(batch, job);
    const error = typeof run === "object" && run.outcome.error;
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
