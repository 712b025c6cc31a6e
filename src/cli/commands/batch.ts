import { existsSync } from "node:fs";
import { dirname, join, parse, resolve } from "node:path";
import { type BatchOptions, type BatchResult, type HarnessError, runBatch, type SprintEvent } from "../../index.js";
import { batchProgress, formatStatus, readStatus } from "../../observe/index.js";
import { withInput } from "../../review/index.js";
import { CONFIG_NAMES, firstThatExists, isConfig, loadConfig } from "../config.js";
import { attemptLimitsOf, capsOf, given, policyOf, type WorkFlags } from "../flags.js";
import type { Input } from "../inputs/inputs.js";
import { judgingAgainst } from "../inputs/judging-against.js";
import { pauseOnInterrupt } from "../interrupt.js";
import { saveInvocation, thisInvocation } from "../invocation.js";
import { Misuse } from "../misuse.js";
import { formatSteps, nextSteps, shortPath } from "../next-steps.js";
import { EXIT, ownCommand, say } from "../output.js";
import { teller } from "../watch.js";

export interface BatchFlags extends WorkFlags {
  id?: string;
  concurrency?: number;
}

/** What a config for `batch` exports. */
export type BatchConfig<Item = unknown, Output = unknown> = BatchOptions<Item, Output> & {
  items: Iterable<Item> | AsyncIterable<Item>;
  /** For the progress bar, where `items` is not an array. */
  total?: number;
};

/** Its `items` may be a function that gives them. */
export async function batchIn(file: string, config: Record<string, unknown>): Promise<BatchConfig> {
  const items = typeof config.items === "function" ? await config.items() : config.items;
  if (items === undefined || typeof config.sprint !== "function" || typeof config.id !== "function") {
    throw new Misuse(`${file} does not describe a batch. Write: export default { items, id, sprint }.`);
  }
  return { total: Array.isArray(items) ? items.length : undefined, ...config, items } as BatchConfig;
}

async function fromConfig(file: string, inputs: string | undefined, flags: BatchFlags): Promise<BatchConfig> {
  if (inputs !== undefined || flags.id !== undefined) {
    throw new Misuse(`Inputs and --id go with a task.md: ${file} names its own items.`);
  }
  const config = await batchIn(file, await loadConfig(file, flags));
  const root = config.root ?? join("work", parse(file).name.replace(/\.config$/, ""));
  return { ...config, root: flags.dir ?? (typeof root === "string" ? resolve(dirname(file), root) : root) };
}

async function fromTask(file: string, path: string | undefined, flags: BatchFlags): Promise<BatchConfig> {
  if (path === undefined || !/^(\.(md|markdown|txt))?$/i.test(parse(file).ext)) {
    throw new Misuse(
      `Name the task, and then a folder or a CSV or JSONL file: ${ownCommand("batch", "task.md", "calls.csv")}`,
    );
  }
  const [{ readTask }, { assertKey, rolesFrom }, { readInputs }] = await Promise.all([
    import("../../project/index.js"),
    import("../roles/roles.js"),
    import("../inputs/inputs.js"),
  ]);
  const work = join(dirname(file), "work");
  const root = flags.dir ?? join(work, parse(resolve(path)).name);
  const { contract, notices } = await readTask(file);
  const { list, summary } = readInputs(path, flags.id, [file, work, root]);
  // What is exported and reviewed is the output, so a model writes that rather than files.
  const tools = flags.tools ?? flags.check !== undefined;
  const { lines, generator, evaluator } = rolesFrom({ ...flags, tools });
  assertKey(flags);
  const criteria = contract.criteria.map(({ id, description }) => `  ${id}: ${description.replace(/\s+/g, " ")}`);
  const notes = notices.map((notice) => `Note: ${notice}`);
  teller(flags.json)(
    [`Inputs: ${list.length}, from ${summary}`, "Criteria:", ...criteria, ...notes, ...lines, ""].join("\n"),
  );
  const config: BatchConfig<Input, string> = {
    items: list,
    total: list.length,
    root,
    id: ({ id }) => id,
    sprint: ({ read }) => {
      const input = read();
      return {
        contract: { ...contract, objective: withInput(contract.objective, input) },
        generator,
        evaluator: judgingAgainst(evaluator, input),
      };
    },
  };
  return config as BatchConfig;
}

/** With the judge that this run has, which `regrade` cannot infer from an agent or a model. */
async function judgeFlags(flags: BatchFlags): Promise<string[]> {
  const { judgeModelName, judgeOf } = await import("../roles/models.js");
  const judge = judgeOf(flags);
  const values = {
    "--judge": judge,
    "--judge-model": judge === undefined ? judgeModelName(flags) : flags.judgeModel,
    "--base-url": judge === undefined && /^(openai|ollama):/i.test(judgeModelName(flags) ?? "") && flags.baseUrl,
    "--check": flags.check,
    "--pass-env": flags.passEnv,
  };
  const words = Object.entries(values).flatMap(([flag, value]) => [value || []].flat().flatMap((one) => [flag, one]));
  return judge === false ? [...words, "--no-judge"] : words;
}

function exitCodeOf({ counts, stopped, undelivered }: BatchResult): number {
  if (stopped?.reason === "items-error") return EXIT.failed;
  if (stopped || counts.paused > 0) return EXIT.paused;
  return counts.failed + counts.errored > 0 || undelivered ? EXIT.failed : EXIT.passed;
}

export async function batch(named: string | undefined, inputs: string | undefined, flags: BatchFlags): Promise<void> {
  const file = named ?? firstThatExists(CONFIG_NAMES);
  if (!file)
    throw new Misuse(`Name a config, or a task and its inputs: ${ownCommand("batch", "task.md", "calls.csv")}`);
  if (!existsSync(file)) throw new Misuse(`There is no file ${file}.`);
  const { items, total, ...options } = await (isConfig(file) ? fromConfig : fromTask)(file, inputs, flags);
  const { root } = options;
  const { maxCostUsd, ...itemCaps } = capsOf(flags);
  const display = batchProgress({ total, stream: flags.json ? process.stderr : process.stdout });
  const interrupted = pauseOnInterrupt(display.close);
  let [hasWorked, changed] = [false, 0];
  const onEvent = ({ type }: SprintEvent): void => {
    if (type !== "run-started" || hasWorked) return;
    hasWorked = true;
    saveInvocation(root);
  };

  const result = await runBatch(items, {
    ...options,
    ...given({ concurrency: flags.concurrency }),
    limits: { ...options.limits, ...given({ maxCostUsd }) },
    signal: options.signal ? AbortSignal.any([interrupted, options.signal]) : interrupted,
    sprint: async (item) => {
      const own = await options.sprint(item);
      return {
        ...own,
        ...policyOf(flags),
        limits: { ...own?.limits, ...attemptLimitsOf(flags), ...itemCaps },
        onEvent: (event) => Promise.allSettled([onEvent, own.onEvent].map(async (listen) => listen?.(event))),
      };
    },
    onResult: (outcome) => {
      const hasChanged = (outcome.error as HarnessError | undefined)?.code?.endsWith("_CHANGED");
      if (hasChanged) changed++;
      // The library's advice is for a program. Ours follows once, at the end.
      display(
        hasChanged
          ? ({ ...outcome, error: new Error("Its task, its input or a check has changed.") } as typeof outcome)
          : outcome,
      );
      return options.onResult?.(outcome);
    },
  }).finally(display.close);

  process.exitCode = changed > 0 ? EXIT.misuse : exitCodeOf(result);
  const { counts, stopped, undelivered } = result;
  const status = await readStatus(root);
  const next = nextSteps(status, thisInvocation(), { stopped: stopped?.reason, wasRefused: changed > 0 });
  const remarks = [
    stopped && `Stopped early: ${stopped.message}`,
    undelivered &&
      `onResult threw for ${undelivered.count} of the items, first for ${undelivered.id}: ${undelivered.error}`,
    changed > 0 &&
      `The task, the input or a check has changed for ${changed} of the items, which were not run. To go on with them, ` +
        `undo the change. To do one again, delete its directory; to do them all, use a new --dir. To judge what is stored by new criteria: ${ownCommand("regrade", shortPath(root), file, ...(await judgeFlags(flags)))}`,
  ].filter(Boolean);
  const run = { counts, stopped: stopped && { reason: stopped.reason, message: stopped.message }, remarks };
  if (flags.json) say(JSON.stringify({ ...status, run, next }, null, 2));
  else say(["", formatStatus(status), ...remarks, formatSteps(next)].join("\n\n").slice(1));
}
