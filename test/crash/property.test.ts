import { mkdtempSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { runSprint } from "harness-kit";
import { crashAt, stopAt } from "harness-kit/testing";
import { expect, it } from "vitest";
import { eventsOf, quickTempDir, read } from "./support.js";

const criteria = [
  { id: "plain", description: "Required" },
  { id: "scored", description: "Required, with a threshold", minScore: 0.5 },
  { id: "extra", description: "Optional", required: false },
];
const ANSWERS = {
  pass: [{ status: "pass", score: 0.9 }],
  low: [{ status: "pass", score: 0.2 }],
  unscored: [{ status: "pass" }],
  fail: [{ status: "fail", score: 0.6 }],
  error: [{ status: "error" }],
  skipped: [{ status: "skipped" }],
  missing: [],
  twice: [
    { status: "pass", score: 1 },
    { status: "pass", score: 1 },
  ],
  malformed: [{ status: "PASS", score: 1 }],
};
const deservesPass = ({ answers: [plain, scored] }) => ["pass", "low", "unscored"].includes(plain) && scored === "pass";

const answer = fc.oneof(
  { weight: 3, arbitrary: fc.constant("pass") },
  { weight: 3, arbitrary: fc.constant("fail") },
  { weight: 2, arbitrary: fc.constantFrom(...Object.keys(ANSWERS)) },
);
const attemptPlan = fc.record({
  answers: fc.tuple(answer, answer, answer),
  generatorThrows: fc.constantFrom(0, 0, 1, 2),
  firstAsk: fc.constantFrom("answers", "answers", "throws", "drops one"),
});
const scenarios = fc.record({
  plans: fc.array(attemptPlan, { minLength: 4, maxLength: 4 }),
  limits: fc.record({
    maxAttempts: fc.integer({ min: 1, max: 4 }),
    stallAfter: fc.option(fc.integer({ min: 1, max: 2 }), { nil: undefined, freq: 2 }),
  }),
  cap: fc.constantFrom({}, {}, {}, { maxCostUsd: 3 }, { maxTokens: 45 }),
  retries: fc.nat(1),
  interruptions: fc.array(fc.record({ how: fc.constantFrom("crash", "abort"), after: fc.nat(11) }), {
    minLength: 1,
    maxLength: 4,
  }),
});

function sprintFor(workDir, { plans, limits, cap, retries }) {
  const journalled = new Set();
  const throwsLeft = plans.map(({ generatorThrows }) => generatorThrows);
  const faults = [];
  const begin = (step) => journalled.has(step) && faults.push(`${step} ran again`);

  const generate = async ({ attempt, outputDir, recordUsage, checkpoint }) => {
    begin(`generation-finished ${attempt}`);
    if (attempt > limits.maxAttempts) faults.push(`attempt ${attempt} began`);
    writeFileSync(join(outputDir, "work.txt"), "half done");
    if (throwsLeft[attempt - 1]-- > 0) throw new Error("The generator broke.");
    await checkpoint({ completed: [`attempt ${attempt}`] });
    recordUsage({ inputTokens: 10, costUsd: 1 });
    writeFileSync(join(outputDir, "work.txt"), String(attempt));
    return { output: attempt };
  };
  const evaluate = async ({ output, outputDir, recordUsage }) => {
    begin(`review-finished ${output}`);
    if (read(outputDir, "work.txt") !== String(output)) faults.push(`review ${output} saw other files`);
    writeFileSync(join(outputDir, "work.txt"), "spoiled");
    recordUsage({ inputTokens: 10, costUsd: 0.5 });
    const { answers, firstAsk } = plans[output - 1];
    const items = criteria.flatMap(({ id }, index) =>
      ANSWERS[answers[index]].map((item) => ({ criterionId: id, ...item })),
    );
    if (firstAsk === "answers" || journalled.has(`review-incomplete ${output}`)) return items;
    if (firstAsk === "throws") throw new Error("The evaluator broke.");
    return items.filter(({ criterionId }) => criterionId !== "plain");
  };
  const options = {
    workDir,
    contract: { objective: "Pass", criteria },
    generator: { generate },
    evaluator: { evaluate },
    limits: { ...limits, ...cap },
    retry: { retries, minTimeoutMs: 0 },
    onFilesChanged: "report",
    onEvent: ({ type, attempt }) => journalled.add(`${type} ${attempt}`),
  };
  return { options, faults };
}

function assertSound(result, { plans, limits }) {
  expect(result.attempts).toBeLessThanOrEqual(limits.maxAttempts);
  if (result.status === "passed") expect(deservesPass(plans[result.output - 1])).toBe(true);
  if (result.review) expect([result.output, result.review.attempt]).toEqual([result.bestAttempt, result.bestAttempt]);
}

/** Calls again after each pause, until only a verdict that never comes can be the cause. */
async function finish({ options, faults }, scenario) {
  let result = await runSprint(options);
  for (let stuck = 0; result.status === "paused" && stuck < 2; ) {
    const { attempts } = result;
    result = await runSprint(options);
    stuck = result.reason === "evaluator-error" && result.attempts === attempts ? stuck + 1 : 0;
  }
  assertSound(result, scenario);
  expect(faults).toEqual([]);
  if (result.review) expect(read(result.outputDir, "work.txt")).toBe(String(result.bestAttempt));
  const { usage, workDir, outputDir, kept, ...outcome } = result;
  const spent = (await eventsOf(workDir)).reduce((sum, event) => sum + (event.usage?.costUsd ?? 0), 0);
  expect(usage.costUsd).toBe(spent);
  return { ...outcome, files: readdirSync(outputDir) };
}

async function interrupt({ options }, { how, after }, betweenStepsOnly) {
  let seen = 0;
  const chosen = ({ type }) => (!betweenStepsOnly || /-(started|finished|ended)$/.test(type)) && seen++ === after;
  if (how === "abort") {
    const { signal, onEvent } = stopAt(chosen);
    return runSprint({ ...options, signal, onEvent: (event) => [onEvent(event), options.onEvent(event)] });
  }
  return crashAt(chosen, options).catch((error) => {
    expect(error.message).toContain("without the chosen event");
  });
}

it("never passes falsely or goes over maxAttempts, and ends the same however it is interrupted", {
  timeout: 300_000,
}, async () => {
  const directory = quickTempDir();
  const endings = new Set();
  const property = fc.asyncProperty(scenarios, async (scenario) => {
    const newSprint = () => sprintFor(mkdtempSync(join(directory, "sprint-")), scenario);
    const interrupted = async () => {
      const sprint = newSprint();
      for (const interruption of scenario.interruptions) {
        // A step that is cut short pays twice, so under a cap the two runs can only agree if none is.
        const result = await interrupt(sprint, interruption, Object.keys(scenario.cap).length > 0);
        if (result) assertSound(result, scenario);
        endings.add(result?.reason ?? result?.status);
      }
      return finish(sprint, scenario);
    };
    const [resumed, undisturbed] = await Promise.all([interrupted(), finish(newSprint(), scenario)]);
    expect(resumed).toEqual(undisturbed);
    endings.add(resumed.reason ?? resumed.status);
  });
  await fc.assert(property, { seed: 1, numRuns: Number(process.env.PROPERTY_RUNS ?? 80), unbiased: true });
  expect([...endings]).toEqual(
    expect.arrayContaining(
      "passed max-attempts stalled max-cost max-tokens aborted interrupted generator-error evaluator-error".split(" "),
    ),
  );
});
