import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, readSprint } from "harness-kit";
import { compare } from "harness-kit/testing";
import { expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";

const contract = { objective: "Count.", criteria: [{ id: "enough", description: "It reaches the goal." }] };
const tasks = [
  { id: "easy", contract, goal: 1 },
  { id: "hard", contract, goal: 2 },
];
const retry = { retries: 0 };

/** The agent's output is its attempt's number, so only a harness that sends it back reaches a goal of 2. */
function setUp() {
  const generate = vi.fn(async ({ attempt, outputDir, recordUsage }) => {
    recordUsage({ costUsd: 1 });
    writeFileSync(join(outputDir, "count.txt"), String(attempt));
    return { output: attempt };
  });
  const graded = vi.fn((task, output, { outputDir, recordUsage }) => {
    recordUsage({ costUsd: 0.5 });
    return output >= task.goal && readFileSync(join(outputDir, "count.txt"), "utf8") === String(output);
  });
  const generator = { generate };
  const variants = {
    bare: () => ({ generator }),
    harness: ({ goal }) => ({ generator, evaluator: check((output) => output >= goal) }),
    lenient: () => ({ generator, evaluator: check(() => true) }),
  };
  const grader = (task) => check((output, submission) => graded(task, output, submission));
  return { generate, graded, generator, options: { workDir: tempDir(), tasks, variants, grader, retry } };
}

test("grades every variant with the one grader, and keeps its cost out of their rows", async () => {
  const { complete, byVariant, grader, runs, table } = await compare({ ...setUp().options, concurrency: 3 });
  expect(complete).toBe(true);
  expect(byVariant).toMatchObject({
    bare: { passed: { count: 1, of: 2 }, falsePasses: 0, meanAttempts: 1, usage: { costUsd: 2 } },
    harness: { passed: { count: 2, of: 2 }, falsePasses: 0, meanAttempts: 1.5, usage: { costUsd: 3 } },
    lenient: { passed: { count: 1, of: 2 }, falsePasses: 1, meanAttempts: 1, usage: { costUsd: 2 } },
  });
  expect(grader.usage.costUsd).toBe(3);
  expect(table.replace(/ +/g, " ")).toContain("| harness | 2 of 2 | 100% (34.2% to 100%) | 0 | 1.5 | $1.50 | $1.50 |");
  expect(table).toContain("Cost of grading, which is in no row: $3.00.");
  expect(runs[0]).toMatchObject({ variant: "bare", taskId: "easy", grade: "pass" });
  expect((await readSprint(runs[0].workDir)).status).toBe("failed");
});

test("the grader is told nothing of the variant, and uses the task's criteria and not the variant's", async () => {
  const { generator, graded, options } = setUp();
  const softer = async () => ({ objective: "Try.", criteria: [{ id: "tried", description: "It tried." }] });
  const variants = { zebra: () => ({ generator, contract: softer, evaluator: check(() => true) }) };
  const { runs } = await compare({ ...options, tasks: [tasks[1]], variants });
  expect(runs).toMatchObject([{ status: "passed", grade: "fail" }]);
  expect(graded.mock.calls[0][2].criteria).toEqual(contract.criteria);
  expect(JSON.stringify(graded.mock.calls)).not.toContain("zebra");
  expect(readFileSync(join(runs[0].gradeDir, "events.jsonl"), "utf8")).not.toContain("zebra");
});

test("a resume after an abort repeats neither work nor grading", async () => {
  const { generate, graded, options } = setUp();
  const controller = new AbortController();
  const onEvent = ({ type }) => type === "generation-finished" && controller.abort(new Error("Stop."));
  const { bare, harness } = options.variants;
  const stopping = { bare, harness: (task) => ({ ...harness(task), onEvent }) };
  await expect(compare({ ...options, variants: stopping, signal: controller.signal })).rejects.toThrow("Stop.");
  expect([generate.mock.calls.length, graded.mock.calls.length]).toEqual([2, 1]);

  expect((await compare({ ...options, variants: { bare, harness } })).complete).toBe(true);
  expect([generate.mock.calls.length, graded.mock.calls.length]).toEqual([5, 4]);
});

test("a finished comparison is measured afresh, and its runs are kept", async () => {
  const { options } = setUp();
  let answer = 1;
  const variants = { only: () => ({ generator: { generate: async () => ({ output: answer }) } }) };
  const grades = async () =>
    (await compare({ ...options, variants, grader: check((output) => output === 1) })).runs.map(({ grade }) => grade);
  expect(await grades()).toEqual(["pass", "pass"]);
  answer = 2;
  expect(await grades()).toEqual(["fail", "fail"]);
  const [kept] = readdirSync(join(options.workDir, "earlier"));
  expect(readdirSync(join(options.workDir, "earlier", kept)).sort()).toEqual(["grades", "runs"]);
});

test("more repeats reuse the runs of the same model, and none of another", async () => {
  const { options } = setUp();
  const generate = vi.fn(async () => ({ output: 1 }));
  const run = (version, repeats) =>
    compare({
      ...options,
      tasks: [tasks[0]],
      repeats,
      variants: { only: () => ({ generator: { generate, version } }) },
    });
  await run("large", 1);
  await run("large", 2);
  expect(generate).toHaveBeenCalledTimes(2);
  await run("small", 3);
  expect(generate).toHaveBeenCalledTimes(5);
});

test("a broken run or grade is unknown, widens the interval, and is finished by the next call", async () => {
  const { generate, graded, generator, options } = setUp();
  generate.mockRejectedValueOnce(new Error("The model is down."));
  graded.mockRejectedValueOnce(new Error("The grader is down."));
  const variants = { bare: () => ({ generator, retry }) };
  const broken = await compare({ ...options, variants });
  expect(broken).toMatchObject({
    complete: false,
    byVariant: { bare: { passed: { unknown: 2, rate: null, low: 0, high: 1 } } },
  });
  expect(broken.runs.map(({ error }) => error)).toEqual([
    "The model is down.",
    expect.stringContaining("grader is down"),
  ]);
  expect(broken.table).toContain("2 runs have no grade yet");
  expect((await compare({ ...options, variants })).runs.map(({ grade }) => grade)).toEqual(["pass", "fail"]);
  expect(generate).toHaveBeenCalledTimes(3);
});

test("a new grader regrades the best attempt's own files, with node_modules, and redoes no work", async () => {
  const { generate, generator, options } = setUp();
  const variants = { strict: () => ({ generator, evaluator: check(() => false), limits: { maxAttempts: 2 } }) };
  const once = { ...options, tasks: [tasks[0]], variants };
  const { runs } = await compare(once);
  const outputDir = join(runs[0].workDir, "output");
  writeFileSync(join(outputDir, "count.txt"), "edited by hand");
  mkdirSync(join(outputDir, "node_modules"));

  const seen = [];
  const reader = check((output, { outputDir }) => {
    seen.push(output, readFileSync(join(outputDir, "count.txt"), "utf8"), readdirSync(outputDir));
    return false;
  });
  expect((await compare({ ...once, grader: { ...reader, fingerprint: "2" } })).runs[0].grade).toBe("fail");
  expect(seen).toEqual([1, "1", ["count.txt", "node_modules"]]);
  expect(generate).toHaveBeenCalledTimes(2);
});

test("a run that ends with no output fails, and tokens with no price are not shown as free", async () => {
  const { graded, options } = setUp();
  const generate = async ({ recordUsage, signal }) => {
    recordUsage({ inputTokens: 100 });
    signal.throwIfAborted();
  };
  const variants = { "a|b": () => ({ generator: { generate }, limits: { maxTokens: 10 } }) };
  const { runs, table } = await compare({ ...options, tasks: [tasks[0]], variants });
  expect(runs).toMatchObject([{ grade: "fail", attempts: 0, unpriced: true }]);
  expect(table).toMatch(/\| a\\\|b .*no price/);
  expect(graded).not.toHaveBeenCalled();
});

test("repeats and ids that differ only in case get their own directories, and do not narrow the interval", async () => {
  const { options } = setUp();
  const { bare } = options.variants;
  const alike = ["../A", "../a"].map((id) => ({ id, contract, goal: 1 }));
  const { runs, byVariant } = await compare({
    ...options,
    tasks: alike,
    variants: { bare },
    repeats: 2,
    concurrency: 4,
  });
  expect(new Set(runs.map(({ workDir }) => workDir.toLowerCase())).size).toBe(4);
  expect(runs.every(({ workDir }) => workDir.startsWith(join(options.workDir, "runs")))).toBe(true);
  expect(byVariant.bare.passed).toMatchObject({ count: 4, low: expect.closeTo(0.3424, 4) });
});

test.each([
  [() => ({ tasks: [tasks[0], tasks[0]] }), /tasks\[1\]\.id is "easy" again/],
  [() => ({ variants: {} }), /add at least one/],
  [() => ({ grader: undefined }), /grader is missing/],
  [() => ({ grader: { evaluate: async () => [], covers: () => false } }), /no evaluator covers "enough"/],
  [
    (bare) => ({ variants: { bare, shared: () => ({ ...bare(), outputDir: "out" }) } }),
    /"shared".*outputDir cannot be set/,
  ],
  [(bare) => ({ variants: { bare, more: () => ({ ...bare(), limits: { maxAttempts: 3 } }) } }), /one attempt/],
  [(bare) => ({ variants: { bare, none: () => ({}) } }), /"none" on task "easy".*generator is missing/],
])("bad options are refused before any run (%#)", async (change, message) => {
  const { options } = setUp();
  await expect(compare({ ...options, ...change(options.variants.bare) })).rejects.toMatchObject({
    code: "INVALID_OPTIONS",
    message: expect.stringMatching(message),
  });
  expect(readdirSync(options.workDir)).toEqual([]);
});

test("a variant can be a sprint's production options", async () => {
  const { generator, options } = setUp();
  const own = { workDir: tempDir(), onExhausted: "ask", signal: new AbortController().signal, takeOver: true };
  const production = () => ({ ...own, generator, evaluator: check(() => false), limits: { maxAttempts: 1 } });
  const { complete, runs } = await compare({ ...options, variants: { production } });
  expect([complete, runs.map(({ status }) => status), readdirSync(own.workDir)]).toEqual([
    true,
    ["failed", "failed"],
    [],
  ]);
});
