import { route, runSprint, StepError } from "harness-kit";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { criteriaOf, drafts, sprint, statuses, verdicts } from "./helpers.js";

describe("the harness computes the verdict", () => {
  const pass = { criterionId: "a", status: "pass" };
  test.each([
    ["no items", []],
    ["no list", { passed: true }],
    ["nothing", undefined],
    ["a repeated item", [pass, pass]],
    ["a pass beside a fail", [pass, { ...pass, status: "fail" }]],
    ["an unknown status", [{ ...pass, status: "PASS" }]],
    ["a score out of range", [{ ...pass, score: 7 }]],
    ["a score of NaN", [{ ...pass, score: Number.NaN }]],
    ["an item for another criterion", [{ ...pass, criterionId: "A" }, null]],
    ["an attachment outside evidenceDir", [{ ...pass, attachments: ["../../plan.md"] }]],
  ])("%s is an error, not a pass", async (_, items) => {
    const result = await runSprint(sprint({ evaluator: { evaluate: async () => items } }));
    expect(result).toMatchObject({ status: "paused", reason: "evaluator-error", attempts: 1 });
    expect(statuses(result.review)).toEqual({ a: "error" });
  });

  test.each([
    [0.7, "passed", "pass"],
    [0.69, "failed", "fail"],
    [undefined, "paused", "error"],
  ])("a pass with score %s under minScore 0.7 ends %s", async (score, status, itemStatus) => {
    const criteria = [{ id: "a", description: "Good", minScore: 0.7 }];
    const result = await runSprint(sprint({ criteria, evaluator: verdicts({ a: { status: "pass", score } }) }));
    expect([result.status, statuses(result.review).a]).toEqual([status, itemStatus]);
  });

  test("a high score does not rescue a fail", async () => {
    const criteria = [{ id: "a", description: "Good", minScore: 0.5 }];
    const result = await runSprint(sprint({ criteria, evaluator: verdicts({ a: { status: "fail", score: 1 } }) }));
    expect(result.status).toBe("failed");
  });

  test("an item for an unknown criterion is no requirement", async () => {
    const result = await runSprint(sprint({ evaluator: verdicts({ a: "pass", invented: "fail" }) }));
    expect([result.status, statuses(result.review)]).toEqual(["passed", { a: "pass" }]);
  });

  test("an evaluator cannot make a criterion optional", async () => {
    const evaluate = async ({ criteria }) => {
      criteria[1].required = false;
      criteria.pop();
      return [{ criterionId: "a", status: "pass" }];
    };
    const result = await runSprint(sprint({ criteria: criteriaOf("a", "b"), evaluator: { evaluate } }));
    expect(result.status).toBe("paused");
  });

  test("ids that objects have by birth are ordinary ids", async () => {
    const criteria = criteriaOf("constructor", "__proto__");
    const result = await runSprint(sprint({ criteria, evaluator: verdicts({ constructor: "pass" }) }));
    expect(result.review.items.map(({ status }) => status)).toEqual(["pass", "error"]);
  });
});

describe("failing and not knowing", () => {
  const criteria = criteriaOf("a", "b");

  test("a required fail uses the attempt, errors notwithstanding", async () => {
    const options = sprint({ criteria, evaluator: verdicts({ a: "fail", b: "error" }, { a: "pass", b: "pass" }) });
    expect(await runSprint(options)).toMatchObject({ status: "passed", attempts: 2 });
  });

  test("only the open criteria are asked again, on the same output, using no attempt", async () => {
    const evaluator = verdicts({ a: "pass", b: "error" }, { a: "fail", b: "pass" });
    const result = await runSprint(sprint({ criteria, evaluator }));
    expect(result).toMatchObject({ status: "passed", attempts: 1 });
    expect(evaluator.submissions.map((s) => [s.output, s.criteria.map(({ id }) => id)])).toEqual([
      ["draft 1", ["a", "b"]],
      ["draft 1", ["b"]],
    ]);
  });

  test("a lasting error pauses, and the next call asks only what is open", async () => {
    const options = sprint({ criteria, evaluator: verdicts({ a: "pass", b: { status: "error", evidence: "no db" } }) });
    const paused = await runSprint(options);
    expect(paused).toMatchObject({ status: "paused", reason: "evaluator-error", error: { step: "review" } });
    expect(paused.error.message).toBe('Could not judge "b": no db');

    const evaluator = verdicts({ b: "pass" });
    expect(await runSprint({ ...options, evaluator })).toMatchObject({ status: "passed", attempts: 1 });
    expect(evaluator.submissions[0].criteria).toEqual([criteria[1]]);
    expect(options.generator.tasks).toHaveLength(1);
  });

  test.each(["fail", "error", "skipped"])("an optional %s never blocks", async (status) => {
    const evaluator = verdicts({ a: "pass", b: status });
    const result = await runSprint(sprint({ criteria: [criteria[0], { ...criteria[1], required: false }], evaluator }));
    expect([result.status, evaluator.submissions.length]).toEqual(["passed", 1]);
  });
});

describe("the retry policy", () => {
  const breaking = (...errors) => {
    const stepIds = [];
    const generate = async ({ stepId }) => {
      if (stepIds.push(stepId) <= errors.length) throw errors[stepIds.length - 1];
      return { output: "done" };
    };
    return { stepIds, generate };
  };

  test.each([new Error("x"), new TypeError("x"), "a string", undefined])("retries a throw of %s", async (thrown) => {
    const generator = breaking(thrown);
    expect(await runSprint(sprint({ generator }))).toMatchObject({ status: "passed", attempts: 1 });
    expect(generator.stepIds).toEqual([generator.stepIds[0], generator.stepIds[0]]);
  });

  test("pauses when the retries run out, and goes on with the same step", async () => {
    const options = sprint({ generator: breaking(new Error("one"), new Error("two")) });
    expect(await runSprint(options)).toMatchObject({
      reason: "generator-error",
      attempts: 0,
      error: { message: "two" },
    });
    expect((await runSprint(options)).status).toBe("passed");
    expect(new Set(options.generator.stepIds).size).toBe(1);
  });

  test("does not retry what a retry cannot help", async () => {
    const error = new StepError("bad key", { retryable: false, code: "credentials" });
    const [generator, evaluator] = [breaking(error), verdicts(error)];
    const results = [await runSprint(sprint({ generator })), await runSprint(sprint({ evaluator }))];
    expect(results.map(({ error }) => error.code)).toEqual(["credentials", "credentials"]);
    expect([generator.stepIds.length, evaluator.submissions.length]).toEqual([1, 1]);
  });

  test("understands a provider's 401 and 429, also from inside a composition", async () => {
    const errorOf = async (fields) => {
      const evaluator = route({ a: verdicts(Object.assign(new Error("from an SDK"), fields)) });
      return (await runSprint(sprint({ evaluator, retry: { retries: 0 } }))).error;
    };
    expect(await errorOf({ status: 401 })).toMatchObject({ code: "credentials", retryable: false });
    expect(await errorOf({ cause: { statusCode: 401 } })).toMatchObject({ code: "credentials" });
    const headers = new Headers({ "retry-after": "7" });
    expect(await errorOf({ status: 429, headers })).toMatchObject({ code: "rate-limit", retryAfterMs: 7000 });
  });

  test.each([
    ["an hour and a checkpoint", 3_600_000, true, "passed"],
    ["an hour and no checkpoint", 3_600_000, false, "paused"],
    ["a second and a checkpoint", 1000, true, "paused"],
  ])("five outages, each after %s", async (_, ms, checkpoints, status) => {
    vi.useFakeTimers({ toFake: ["performance"] });
    onTestFinished(() => vi.useRealTimers());
    let outages = 0;
    const generator = drafts(async ({ checkpoint }) => {
      vi.advanceTimersByTime(ms);
      if (checkpoints) await checkpoint({ nextStep: `step ${outages}` });
      if (outages++ < 5) throw new Error("outage");
    });
    expect((await runSprint(sprint({ generator }))).status).toBe(status);
  });

  test("waits out retryAfterMs, unless aborted", async () => {
    const generator = breaking(new StepError("slow down", { retryAfterMs: 3_600_000 }));
    const controller = new AbortController();
    const onEvent = ({ type }) => type === "step-failed" && setTimeout(() => controller.abort(), 50);
    const result = await runSprint(sprint({ generator, onEvent, signal: controller.signal }));
    expect([result.reason, generator.stepIds.length]).toEqual(["aborted", 1]);
  });

  test("a listener that throws, rejects or edits events changes nothing", async () => {
    const listeners = [
      () => JSON.parse("{"),
      () => Promise.reject(new Error("listener")),
      (event) => event.review && Object.assign(event.review, { passed: true }),
    ];
    for (const onEvent of listeners) {
      const result = await runSprint(sprint({ onEvent, evaluator: verdicts({ a: "fail" }) }));
      expect(result).toMatchObject({ status: "failed", attempts: 3 });
    }
  });
});

test("a throw from the caller's code keeps its stack, redacted", async () => {
  const loadTheCall = () => {
    throw new TypeError("No card 4111");
  };
  const { error } = await runSprint(
    sprint({ generator: drafts(loadTheCall), redact: (text) => text.replace("4111", "#") }),
  );
  expect(error.stack).toMatch(/^TypeError: No card #\n.*loadTheCall.*verdicts\.test\.ts/);
});
