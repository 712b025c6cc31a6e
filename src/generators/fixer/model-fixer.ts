import { join } from "node:path";
import * as z from "zod";
import { failureOf } from "../../core/errors.js";
import { hashOfCode } from "../../core/fingerprint.js";
import type { Model } from "../../core/model.js";
import type { Generated, Generator, Task } from "../../core/roles.js";
import { parseOptions, trueOrFalse } from "../../core/validate.js";
import { askModel, modelOption, type Question, startOfCutReply } from "../../models/ask.js";
import { paragraphs } from "../../models/fence.js";
import { putEntries, readEntry } from "../../system/files/entry.js";
import { listTree, removeTree, stampOf } from "../../system/files/tree.js";
import { modelAgent } from "../agent/model-agent.js";
import { editsIn } from "./edits.js";
import { likelyCode } from "./likely-code.js";
import { fixPrompt } from "./prompt.js";

const MAX_ASKS = 3;
/** A reply that must differ from the last one needs some chance in it. */
const TEMPERATURE_AGAIN = 0.8;
/** A reply has room for a few sentences, and for all the code shown even if that is dense. A small model runs on. */
const TOKENS_BESIDE_CODE = 300;
const CHARACTERS_PER_TOKEN = 2;
const NO_CHANGE = "Your reply changed nothing, and the bug is still there. Look for another mistake.";

/** The options of `modelFixer`. */
export interface ModelFixerOptions {
  model: Model;
  /** Whether the model is first tried as an agent. Default: true if it accepts tools. */
  tools?: boolean;
}

const optionsSchema = z.strictObject({ model: modelOption, tools: trueOrFalse.optional() }, { error: "use { model }" });

/** The blocks that a cut reply finished often hold the fix. Text with no block could be half a function. */
function usableReply(model: Model, task: Task<string>, question: Question): Promise<{ text: string; wasCut?: true }> {
  return askModel(model, task, question).catch((error) => {
    const partialText = startOfCutReply(error);
    return { text: partialText.includes("```") ? partialText : "", wasCut: true };
  });
}

async function fixWithoutTools(model: Model, task: Task<string>): Promise<Generated<string>> {
  const { outputDir, contract, previous, failingChecks } = task;
  const failures = previous?.review.items.filter(({ status }) => status === "fail") ?? [];
  const log = previous ? failures.map(({ evidence }) => evidence ?? "").join("\n") : (failingChecks ?? "");
  // The first failure leads, so that the start of the prompt stays the same and is read from the cache.
  const { code, test } = await likelyCode(outputDir, contract.objective, `${failingChecks ?? ""}\n${log}`);
  if (code.length === 0)
    return { output: "No change was made.", cannotDo: "No source file was found to show the model." };
  const needsTest = failingChecks === "" || failures.some(({ fix }) => fix?.includes("regression test"));
  const stable = fixPrompt(task, { code, test, log, needsTest });
  const length = code.reduce((sum, { text }) => sum + text.length, 0);
  const usefulTokens = TOKENS_BESIDE_CODE * (needsTest ? 2 : 1) + Math.ceil(length / CHARACTERS_PER_TOKEN);
  const paths = code.map(({ path }) => path);
  const read = (path: string) => readEntry(outputDir, path)?.bytes.toString();

  let [told, output] = ["", ""];
  for (let ask = 1; ask <= MAX_ASKS; ask++) {
    const temperature = previous || told ? TEMPERATURE_AGAIN : 0;
    const question = { stable, changing: told, temperature, usefulTokens };
    const { text, wasCut } = await usableReply(model, task, question);
    output = text;
    const { files, problems } = editsIn(output, read, paths, test?.path);
    // A block that is only an example, or the log again, need not stop those that apply.
    if (files.size > 0) {
      const entries = [...files].map(([path, text]) => {
        const mode = readEntry(outputDir, path)?.mode || 0o644;
        return [path, { bytes: Buffer.from(text), mode, isLink: false }] as const;
      });
      await putEntries(outputDir, new Map(entries), async (inTheWay) => {
        for (const path of inTheWay) await removeTree(join(outputDir, path));
      });
      return { output: paragraphs(output, ...problems) };
    }
    told = wasCut
      ? "Your reply was too long. Write only the function that must change."
      : problems.join("\n") || NO_CHANGE;
    task.note(paragraphs(output, told));
  }
  return { output: paragraphs(output, told) };
}

const stampsIn = (dir: string): string =>
  listTree(dir)
    .map(({ path, stats }) => (stats.isDirectory() ? "" : `${path} ${stampOf(stats)}`))
    .join("\n");

/**
 * A generator for `runFix` that works with any model. One that uses tools works as `modelAgent` does. If it has none,
 * is refused them or changes no file with them, it is shown the likely code and its reply's code blocks are applied.
 */
export function modelFixer(options: ModelFixerOptions): Generator<string> {
  const { model, tools = !!model.accepts?.includes("tools") } = parseOptions("modelFixer", optionsSchema, options);
  const agent = model.accepts?.includes("tools") ? modelAgent({ model }) : undefined;
  let usesTools: boolean | undefined = tools ? undefined : false;

  async function generate(task: Task<string>): Promise<Generated<string>> {
    if (!agent || usesTools === false) return fixWithoutTools(model, task);
    if (usesTools) return agent.generate(task);
    const before = stampsIn(task.outputDir);
    let hasGivenUp = false;
    const checkpoint: Task<string>["checkpoint"] = (update) => {
      hasGivenUp ||= !!update.cannotDo;
      return task.checkpoint(update);
    };
    const result = await agent.generate({ ...task, checkpoint }).catch((error) => {
      const { retryable, message } = failureOf(error);
      if (retryable || !/\btools?\b|function.call/i.test(message)) throw error;
    });
    usesTools = !!result && (hasGivenUp || !!task.resumed || stampsIn(task.outputDir) !== before);
    if (result && usesTools) return result;
    task.note("The model changed no file with tools, so it is shown the code and asked for the corrected version.");
    return fixWithoutTools(model, task);
  }

  return { fingerprint: agent?.fingerprint, version: hashOfCode(model), needsDirectory: true, generate };
}
