// The loop and the judges on a real model and public labelled data. It saves each reply, and resumes when stopped.
// npm run bench -- real [PART...] --model local:MODEL.gguf [--base-url URL] [--rows N] [--parallel N] [--data DIR]
// The judges and the receipts use the half of each set that did not shape the code, unless --half is "other".
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { check, route, runSprint, stages } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { faithful, grounded, modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { modelGenerator } from "harness-kit/generators";
import { localModel, modelFromName } from "harness-kit/models";
import { calibrate, recordedModel } from "harness-kit/testing";
import pMap from "p-map";
import * as z from "zod";
import { asksForSupport } from "../../src/evaluators/judge/fact-criteria.js";
import { rateOf } from "../../src/measure/calibrate/statistics.js";
import { rulesOf } from "./real/ifeval-rules.js";
import { heldOut, isRightReceipt, linesOf, SETS, WORDINGS } from "./real/labelled.js";

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    model: { type: "string", default: process.env.HARNESS_KIT_MODEL },
    "base-url": { type: "string" },
    rows: { type: "string" },
    receipts: { type: "string" },
    half: { type: "string", default: "held-out" },
    parallel: { type: "string", default: "1" },
    revise: { type: "string", default: "auto" },
    data: { type: "string", default: join(import.meta.dirname, "../../../shared/data/labelled") },
    dir: { type: "string", default: "work/bench-real" },
  },
});
if (!flags.model || !existsSync(flags.data)) {
  console.log("Skipped: it needs --model, and the labelled rows in --data. See docs/performance.md.");
  process.exit(0);
}

const concurrency = Number(flags.parallel);
const live = flags.model.startsWith("local:")
  ? localModel({ model: flags.model.slice(6), seed: 1 })
  : (modelFromName(flags.model, { baseURL: flags["base-url"] }) ?? claudeModel({ model: flags.model }));
const recordings = join(flags.dir, basename(flags.model).replace(/[^\w.-]/g, "_"));

/** Adds up where the tokens of one part went. Replayed calls count as they did when they were made. */
function modelFor(part) {
  const recorded = recordedModel(join(recordings, `${part}.jsonl`), live);
  const spent = { calls: 0, read: 0, cached: 0, written: 0 };
  const recordUsage = ({ inputTokens = 0, cacheReadTokens = 0, outputTokens = 0 }) => {
    spent.read += inputTokens - cacheReadTokens;
    spent.cached += cacheReadTokens;
    spent.written += outputTokens;
  };
  const model = (request) => {
    if (process.stderr.isTTY) process.stderr.write(`\r${part}: call ${spent.calls + 1}`);
    spent.calls++;
    const both = (usage) => {
      recordUsage(usage);
      request.recordUsage?.(usage);
    };
    return recorded({ ...request, recordUsage: both });
  };
  const mean = (key) => Math.round(spent[key] / spent.calls);
  const profile = () =>
    `\n${spent.calls} calls; tokens a call: ${mean("read")} read, ${mean("cached")} from the cache, ${mean("written")} written`;
  // `modelJudge` chooses its method by `accepts`.
  return { model: Object.assign(model, { accepts: recorded.accepts }), profile };
}

const firstOf = (rows, byDefault = Infinity) => rows.slice(0, Number(flags.rows ?? byDefault));
const rowsOf = (name, byDefault) => firstOf(linesOf(join(flags.data, `${name}.jsonl`)), byDefault);
const halfOf = (name, path = join(flags.data, `${name}.jsonl`)) =>
  firstOf(linesOf(path).filter((row, index) => heldOut[name](row, index) === (flags.half === "held-out")));

function share(outcomes) {
  const { count, of, rate, low, high } = rateOf(outcomes.map((outcome) => [outcome]));
  const percent = (value) => `${((value ?? 0) * 100).toFixed(1)}%`;
  return `${count} of ${of}, ${percent(rate)} (${percent(low)} to ${percent(high)})`;
}

async function bare() {
  const { model, profile } = modelFor("bare");
  const passes = async (row) => {
    const reply = await model({ prompt: row.prompt, signal: new AbortController().signal }).catch((error) => {
      if (error.code !== "cut-off") throw error;
    });
    return reply !== undefined && rulesOf(row).every(({ test }) => test(reply.text) === true);
  };
  console.log(
    `IFEval, the bare prompt: ${share(await pMap(rowsOf("ifeval", 40), passes, { concurrency }))}`,
    profile(),
  );
}

async function loop() {
  const { model, profile } = modelFor("loop");
  const root = mkdtempSync(join(tmpdir(), "harness-kit-real-"));
  const sprint = async (row) => {
    const rules = rulesOf(row);
    const result = await runSprint({
      workDir: join(root, row.id),
      contract: { objective: row.prompt, criteria: rules.map(({ id, description }) => ({ id, description })) },
      generator: modelGenerator({ model, revise: flags.revise }),
      evaluator: route(Object.fromEntries(rules.map(({ id, test }) => [id, check(test)]))),
    });
    if (result.error && result.error.code !== "cut-off") throw new Error(result.error.message);
    return result.status === "passed" ? result.attempts : undefined;
  };
  const passedAt = await pMap(rowsOf("ifeval", 40), sprint, { concurrency }).finally(() =>
    rmSync(root, { recursive: true }),
  );
  const failedFirst = passedAt.filter((attempt) => attempt !== 1);
  console.log(`IFEval, the first attempt: ${share(passedAt.map((attempt) => attempt === 1))}`);
  console.log(`Of those that failed, fixed by attempt 2: ${share(failedFirst.map((attempt) => attempt === 2))}`);
  console.log(`Of those that failed, fixed by attempt 3: ${share(failedFirst.map(Boolean))}`);
  console.log(`IFEval, in three attempts: ${share(passedAt.map(Boolean))}`, profile());
}

/** Rows with one source follow each other, so that it is read once. */
async function measureJudge(makeJudge, set, descriptions = SETS[set].wordings.slice(0, 1)) {
  const { model, profile } = modelFor(set);
  const { sourceKey, outputOf } = SETS[set];
  const rows = halfOf(set).toSorted((a, b) => a[sourceKey].localeCompare(b[sourceKey]));
  const criteria = descriptions.map((description, index) => ({ id: `wording-${index + 1}`, description }));
  const cases = rows.map((row) => ({
    id: row.id,
    output: outputOf(row),
    sources: { [sourceKey]: row[sourceKey] },
    expected: Object.fromEntries(criteria.map(({ id }) => [id, row.pass ? "pass" : "fail"])),
  }));
  console.log(`${set}\n${(await calibrate(makeJudge({ model }), { criteria, cases })).table}`, profile());
}

async function receipts() {
  if (!flags.receipts) return console.log("Skipped: it needs --receipts. See docs/performance.md.");
  const { model, profile } = modelFor("receipts");
  const root = mkdtempSync(join(tmpdir(), "harness-kit-real-"));
  const schema = z.object({ company: z.string(), date: z.string(), total: z.number() });
  const sprint = async (row) => {
    const { status, output, attempts } = await runSprint({
      workDir: join(root, row.id),
      contract: {
        objective: "Give the company that issued this receipt, its date, and the total that was due",
        criteria: [{ id: "right", description: "The company, the date and the total match the receipt" }],
      },
      sources: { receipt: row.text },
      generator: modelGenerator({ model, schema }),
      evaluator: stages(grounded({ locale: "en-MY" }), modelJudge({ model })),
    });
    const result = { id: row.id, passed: status === "passed", attempts, isRight: await isRightReceipt(output, row) };
    console.error(JSON.stringify({ ...result, output }));
    return result;
  };
  const results = await pMap(halfOf("receipts", flags.receipts), sprint, { concurrency }).finally(() =>
    rmSync(root, { recursive: true }),
  );
  const passes = results.filter(({ passed }) => passed);
  console.log(`Receipts that passed: ${share(results.map(({ passed }) => passed))}`);
  console.log(`Passes that are wrong: ${share(passes.map(({ isRight }) => !isRight))}`, profile());
}

function wordings() {
  for (const [kind, all] of Object.entries<string[]>(WORDINGS)) {
    const read = all.map((wording) => asksForSupport(wording.replaceAll("{work}", "reply"), ["source"]));
    console.log(`${kind}: read as asking for support alone, ${share(read.map((one) => one === "alone"))}`);
    console.log(`${kind}: read as asking for it and more, ${share(read.map((one) => one === "also"))}`);
  }
}

// The explanation of a "No" comes after the verdict and cannot change it, so it is left out to save time.
const yesNo = (options) => yesNoJudge({ ...options, explain: false });

const PARTS = {
  loop,
  bare,
  receipts,
  wordings,
  "faithful-summedits": () => measureJudge(faithful, "summedits"),
  "faithful-begin": () => measureJudge(faithful, "begin"),
  "faithful-storysumm": () => measureJudge(faithful, "storysumm"),
  "yes-no-summedits": () => measureJudge(yesNo, "summedits", SETS.summedits.wordings),
  "yes-no-begin": () => measureJudge(yesNo, "begin", SETS.begin.wordings),
  "yes-no-llmbar": () => measureJudge(yesNo, "llmbar", SETS.llmbar.wordings),
  review: () => measureJudge((options) => modelJudge({ ...options, method: "review" }), "summedits"),
};

for (const part of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
  if (!(part in PARTS))
    throw new Error(`There is no part named ${part}; choose from ${Object.keys(PARTS).join(", ")}.`);
  console.log(`\n### ${part}, with ${basename(flags.model)}\n`);
  await PARTS[part]();
}
