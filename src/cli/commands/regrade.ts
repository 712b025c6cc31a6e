import { readFileSync } from "node:fs";
import { type Evaluator, readBatch, readSprint } from "../../entries/index.js";
import { type Grader, type RegradeBatchOptions, type RegradeOutcome, regradeBatch } from "../../entries/review.js";
import type { InStore, SprintStore } from "../../entries/stores.js";
import { given, type RoleFlags, type SchemaFlags } from "../flags.js";
import { CONFIG_NAMES, type Config, findJob, importProject, importRoles, loadJob } from "../load-job.js";
import { EXIT, Misuse, say, teller, warn } from "../output.js";
import { pauseOnInterrupt } from "../run-job.js";
import { storeFor } from "../store.js";
import { batchIn } from "./batch.js";

const PROGRESS_EVERY_MS = 30_000;

type Graders = RegradeBatchOptions["grader"];

interface RegradeFlags extends RoleFlags, SchemaFlags {
  concurrency?: number;
  maxCost?: number;
  fresh?: boolean;
  json?: boolean;
}

/** The grader in a sprint's options, or in `{ evaluator, criteria }`. With no criteria, the stored ones are used. */
function graderIn(
  { evaluator, criteria, contract, retry }: Partial<Grader> & { contract?: unknown },
  fingerprint: string,
): Grader {
  if (!evaluator)
    throw new Misuse("The config has no evaluator. Export { evaluator, criteria }, or a batch's options.");
  return { evaluator, criteria: criteria ?? (contract as Partial<Grader> | undefined)?.criteria, retry, fingerprint };
}

async function fromConfig(file: string, config: Config): Promise<Graders> {
  // An evaluator that is written in the config has no fingerprint but its text.
  const text = readFileSync(file, "utf8");
  if (!("sprint" in config)) {
    const grader = graderIn(config, text);
    return () => grader;
  }
  const batch = await batchIn(file, config);
  const items = new Map<string, unknown>();
  for await (const item of batch.items) items.set(String(batch.id(item)), item);
  return async ({ id }) => {
    if (!items.has(id)) return undefined;
    const options = await batch.sprint(items.get(id));
    return graderIn(options, JSON.stringify([text, options.fingerprint]));
  };
}

async function fromTask(
  dir: string,
  file: string,
  flags: RegradeFlags,
  store: SprintStore | undefined,
): Promise<Graders> {
  const [{ readTask }, { judgeFrom }, { storedSources, withSources }, { judgingOf, schemaIn, storedExtraction }] =
    await Promise.all([
      importProject(),
      importRoles(),
      import("../roles/item-roles.js"),
      import("../roles/schema-check.js"),
    ]);
  const { criteria } = (await readTask(file)).contract;
  const { except, locale } = flags;
  const chosen = given({ schema: flags.schema === undefined ? undefined : schemaIn(flags.schema), except, locale });
  const judges = new Map<string, Evaluator<never>>();
  /** An item gets the checks that it was run with, apart from what the flags replace. */
  const judgeFor = async (sprint: string | InStore | undefined): Promise<Evaluator<never>> => {
    const extraction = { ...(sprint && (await storedExtraction(sprint))), ...chosen };
    const { schema } = extraction;
    if (!schema && (except ?? locale)) throw new Misuse("--except and --locale go with --schema.");
    const key = JSON.stringify(extraction);
    if (!judges.has(key)) {
      // Here --max-cost caps the whole run, and is no budget for one judge.
      const situation = schema && judgingOf({ ...extraction, schema });
      const { evaluator, lines } = judgeFrom({ ...flags, maxCost: undefined }, situation);
      teller(flags.json)(lines.join("\n"));
      judges.set(key, evaluator);
    }
    return judges.get(key) as Evaluator<never>;
  };
  // A flag that cannot be used is reported once, and not for each item.
  await judgeFor(await firstJudgedIn(dir, store));
  const fingerprint = JSON.stringify([flags.judge, flags.judgeModel, flags.baseUrl]);
  return async ({ record }) => {
    const evaluator = await judgeFor(sprintOf(record, store));
    return { criteria, fingerprint, evaluator: withSources(evaluator, storedSources(record)) };
  };
}

/** A record from a store has an `id` in place of a `workDir`. */
const sprintOf = (record: { workDir?: string; id?: string }, store: SprintStore | undefined): string | InStore =>
  store ? { store, id: record.id as string } : (record.workDir as string);

async function firstJudgedIn(dir: string, store: SprintStore | undefined): Promise<string | InStore | undefined> {
  try {
    for await (const { record } of readBatch(dir, { store })) if (record?.review) return sprintOf(record, store);
    return undefined;
  } catch {
    // It is one sprint, or something that regradeBatch refuses.
    const record = await (store ? readSprint({ store, id: dir }) : readSprint(dir)).catch(() => undefined);
    return record && sprintOf(record, store);
  }
}

const brief = (text: string): string => text.replace(/\s+/g, " ").slice(0, 200);

function linesFor(outcome: RegradeOutcome): string[] {
  const { id, status: standing, result, passedBefore, review, changes, error = "" } = outcome;
  if (result === "errored") return [`${brief(id)}: could not be regraded: ${brief(error)}`];
  if (result !== "differs") return [];
  const [before, now] = [passedBefore, review?.passed].map((passed) => (passed ? "passed" : "failed"));
  return [
    `${brief(id)}: ${before === now ? `still ${now}` : `${before} -> ${now}`}${standing === "accepted" ? " (a person had accepted it)" : ""}`,
    ...changes.map(
      ({ criterionId, before: was = "new", status, evidence }) =>
        `  ${brief(criterionId)}: ${was} -> ${status}${evidence ? `: ${brief(evidence)}` : ""}`,
    ),
  ];
}

export async function regrade(dir: string, named: string | undefined, flags: RegradeFlags): Promise<void> {
  const file = findJob(named, [...CONFIG_NAMES, "task.md"], "Name the config or task that has the criteria.");
  const config = await loadJob(file, flags);
  const store = (config?.store as SprintStore | undefined) ?? (await storeFor(dir));
  const grader = await (config ? fromConfig(file, config) : fromTask(dir, file, flags, store));
  const { concurrency, fresh, maxCost: maxCostUsd, json } = flags;
  const signal = pauseOnInterrupt();
  const counts = { same: 0, differs: 0, skipped: 0, errored: 0, "over-budget": 0 };
  let [costUsd, stored, newlyFailing, newlyPassing] = [0, 0, 0, 0];
  const judged = () => counts.same + counts.differs;
  const ticks = setInterval(() => warn(`Regraded so far: ${judged()}`), PROGRESS_EVERY_MS).unref();
  try {
    for await (const outcome of regradeBatch(dir, { grader, concurrency, fresh, maxCostUsd, signal, store })) {
      counts[outcome.result]++;
      costUsd += outcome.costUsd;
      if (outcome.stored) stored++;
      if (outcome.review?.passed === false && outcome.passedBefore) newlyFailing++;
      if (outcome.review?.passed && !outcome.passedBefore) newlyPassing++;
      for (const line of json ? [JSON.stringify(outcome)] : linesFor(outcome)) say(line);
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    clearInterval(ticks);
  }
  const isCutShort = signal.aborted || counts["over-budget"] > 0;
  process.exitCode = isCutShort ? EXIT.paused : counts.errored > 0 ? EXIT.failed : EXIT.passed;
  const summary = [
    `\nRegraded: ${judged()}. Verdicts differ in ${counts.differs}: ${newlyFailing} no longer pass, and ${newlyPassing} pass now.`,
    counts.skipped > 0 && `Skipped, with no reviewed output or not among the config's items: ${counts.skipped}.`,
    stored > 0 && `Read from an unfinished regrade: ${stored}. --fresh judges them again.`,
    costUsd > 0 && `This run cost $${costUsd.toFixed(costUsd < 0.01 ? 4 : 2)}.`,
    counts["over-budget"] > 0 && `Not begun, because of --max-cost: ${counts["over-budget"]}.`,
    (isCutShort || counts.errored > 0) && "The same command goes on with the rest.",
    "No stored verdict was changed.",
  ];
  teller(json)(summary.filter(Boolean).join("\n"));
}
