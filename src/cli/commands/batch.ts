import { statSync } from "node:fs";
import { dirname, join } from "node:path";
import { type BatchOptions, type BatchResult, runBatch, type SprintEvent } from "../../entries/index.js";
import { batchProgress, formatStatus } from "../../entries/observe.js";
import type { SprintStore } from "../../entries/stores.js";
import {
  given,
  type InputFlags,
  limitsOf,
  policyOf,
  type SchemaFlags,
  STORE_VARIABLE,
  type WorkFlags,
} from "../flags.js";
import type { Input } from "../inputs/inputs.js";
import {
  CONFIG_NAMES,
  type Config,
  describeTask,
  findJob,
  importProject,
  importRoles,
  isConfig,
  loadJob,
  nameOfJob,
  workBeside,
} from "../load-job.js";
import { EXIT, Misuse, ownCommand, shortPath, teller } from "../output.js";
import { allOf, conclude, progressStream, runJob } from "../run-job.js";
import { storeFromEnvironment } from "../store.js";

interface BatchFlags extends WorkFlags, InputFlags, SchemaFlags {
  concurrency?: number;
}

/** What a config for `batch` exports. */
type BatchConfig<Item = unknown, Output = unknown> = BatchOptions<Item, Output> & {
  items: Iterable<Item> | AsyncIterable<Item>;
  /** How many items there are, for the progress bar, where `items` is not an array. */
  total?: number;
};

const usage = (): string =>
  `Name the task, and then a CSV or JSONL file, or documents or their folder: ${ownCommand("batch", "task.md", "calls.csv")}`;

/** The batch that a config describes. Its `items` may be a function that gives them. */
export async function batchIn(file: string, config: Config): Promise<BatchConfig> {
  const items = typeof config.items === "function" ? await config.items() : config.items;
  if (items === undefined || typeof config.sprint !== "function" || typeof config.id !== "function") {
    throw new Misuse(`${file} does not describe a batch. Write: export default { items, id, sprint }.`);
  }
  return { total: Array.isArray(items) ? items.length : undefined, ...config, items } as BatchConfig;
}

/** In a store it is the name that the directory would have from beside the file, and so the same on every machine. */
const defaultRoot = (file: string, name: string, store: SprintStore | undefined): string =>
  store ? `work/${name}` : workBeside(file, name);

async function fromTask(file: string, paths: string[], flags: BatchFlags, store?: SprintStore): Promise<BatchConfig> {
  if (paths.length === 0) throw new Misuse(usage());
  if (flags.outputColumn !== undefined && flags.maxAttempts !== undefined)
    throw new Misuse("With --output-column each output is judged once, so leave out --max-attempts.");
  const [{ readTask }, { itemRolesFrom, sprintFor }, { nameOfInputs, readInputs }] = await Promise.all([
    importProject(),
    import("../roles/item-roles.js"),
    import("../inputs/inputs.js"),
  ]);
  const root = flags.dir ?? defaultRoot(file, nameOfInputs(paths), store);
  const task = await readTask(file);
  const own = [file, flags.schema ?? file, join(dirname(file), "work"), ...(store ? [] : [root])];
  const { list, lines } = readInputs(paths, flags, own);
  const roles = itemRolesFrom(flags);
  if (store && (roles.generatorFor().needsDirectory || roles.evaluator.needsDirectory)) {
    throw new Misuse(
      `${STORE_VARIABLE} is set, and Postgres keeps no files, which --agent, --check and --tools work on. ` +
        "Leave those out, or unset it to run this batch in a directory.",
    );
  }
  teller(flags.json)([...lines, ...describeTask(task), ...roles.lines, ""].join("\n"));
  const config: BatchConfig<Input> = {
    items: list,
    total: list.length,
    root,
    id: ({ id }) => id,
    fields: ({ fields }) => fields(),
    sprint: (input) => sprintFor(input, { root: store ? undefined : root, contract: task.contract, roles }),
  };
  return config as BatchConfig;
}

function exitCodeOf({ counts, stopped, undelivered }: BatchResult): number {
  if (stopped?.reason === "items-error") return EXIT.failed;
  if (stopped || counts.paused > 0) return EXIT.paused;
  return counts.failed + counts.errored > 0 || undelivered ? EXIT.failed : EXIT.passed;
}

function adviceOnChanges(changed: number, regrade: string, isInStore: boolean): string {
  return (
    `The task, the input or a check has changed for ${changed} of the items, which were not run. To go on with them, ` +
    `undo the change. To do one again, ${isInStore ? "" : "delete its directory or "}give it a new id; ` +
    `to do them all, use a new --dir. To judge what is stored by new criteria: ${regrade}`
  );
}

export async function batch(named: string | undefined, inputs: string[], flags: BatchFlags): Promise<void> {
  const file = findJob(named, CONFIG_NAMES, usage());
  if (/\.(csv|tsv|jsonl|ndjson)$/i.test(file) || statSync(file, { throwIfNoEntry: false })?.isDirectory())
    throw new Misuse(usage());
  if (isConfig(file) && (inputs[0] ?? flags.id ?? flags.columns ?? flags.outputColumn) !== undefined) {
    throw new Misuse(`Inputs, --id, --columns and --output-column go with a task.md: ${file} names its own items.`);
  }
  const config = await loadJob(file, flags, "batch");
  const store = (config?.store as SprintStore | undefined) ?? (await storeFromEnvironment());
  const { items, total, ...options } = await (config ? batchIn(file, config) : fromTask(file, inputs, flags, store));
  const root = flags.dir ?? options.root ?? defaultRoot(file, nameOfJob(file), store);
  if (store) teller(flags.json)(`The batch is ${root}, in ${config?.store ? "the config's store" : "Postgres"}.`);
  const { maxCostUsd, ...itemLimits } = limitsOf(flags);
  const display = batchProgress({ total, stream: progressStream(flags) });
  let changed = 0;
  const onResult: BatchConfig["onResult"] = (outcome) => {
    const hasChanged = (outcome.error as { code?: string } | undefined)?.code?.endsWith("_CHANGED");
    if (hasChanged) changed++;
    // The library's advice is for a program. Ours follows once, at the end.
    const error = hasChanged ? new Error("Its task, its input or a check has changed.") : outcome.error;
    display({ ...outcome, error } as typeof outcome);
    return options.onResult?.(outcome);
  };
  const { result } = await runJob<SprintEvent, BatchResult>(flags, {
    own: { signal: options.signal },
    display,
    workDir: store ? undefined : () => root,
    start: ({ signal, onEvent }) =>
      runBatch(items, {
        ...options,
        root,
        store,
        ...given({ concurrency: flags.concurrency }),
        limits: { ...options.limits, ...given({ maxCostUsd }) },
        signal,
        onResult,
        sprint: async (item) => {
          const own = await options.sprint(item);
          return {
            ...own,
            ...policyOf(flags),
            limits: { ...own?.limits, ...itemLimits },
            onEvent: allOf(onEvent, own?.onEvent),
          };
        },
      }),
  });

  const { counts, stopped, undelivered } = result;
  const regrade = async () =>
    ownCommand("regrade", store ? root : shortPath(root), file, ...(await importRoles()).judgeFlags(flags));
  const remarks = [
    stopped && `Stopped early: ${stopped.message}`,
    undelivered &&
      `onResult threw for ${undelivered.count} of the items, first for ${undelivered.id}: ${undelivered.error}`,
    changed > 0 && adviceOnChanges(changed, await regrade(), !!store),
  ].filter(Boolean);
  await conclude(root, flags, {
    exitCode: changed > 0 ? EXIT.misuse : exitCodeOf(result),
    store,
    stopped: stopped?.reason,
    wasRefused: changed > 0,
    text: (status) => [formatStatus(status), ...remarks],
    fields: { run: { counts, stopped: stopped && { reason: stopped.reason, message: stopped.message }, remarks } },
  });
}
