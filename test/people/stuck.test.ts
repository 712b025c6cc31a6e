import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { answerSprint, check, runBatch, runSprint, StepError } from "harness-kit";
import { modelGenerator } from "harness-kit/generators";
import { writeReport } from "harness-kit/observe";
import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { z as z3 } from "zod/v3";
import { read, sprint, verdicts } from "../core/helpers.js";
import { tempDir } from "../support/temp.js";

const asking = (overrides) => sprint({ onExhausted: "ask", ...overrides });
const replying = (text) => vi.fn(async (_request) => ({ text }));
const waits = { status: "paused", reason: "needs-human" };

describe("an item that cannot go on", () => {
  const Order = z.object({ po: z.string().regex(/^PO-\d+$/) });

  test.each([
    [{ decision: "reject" }, { status: "failed", reason: "rejected" }],
    [
      { decision: "accept", output: { po: "PO-1" } },
      { status: "accepted", output: { po: "PO-1" }, review: { passed: false } },
    ],
    [
      { decision: "edit", output: { po: "PO-1" } },
      { status: "passed", output: { po: "PO-1" } },
    ],
  ])("waits for nothing more than an answer: %j", async (answer, ending) => {
    const model = replying('{"po":"none"}');
    const options = asking({ generator: modelGenerator({ model, schema: Order }) });
    for (const _call of [1, 2]) {
      expect(await runSprint(options)).toMatchObject({ ...waits, error: { code: "schema-mismatch" } });
    }
    await answerSprint(options.workDir, answer);
    expect(await runSprint(options)).toMatchObject(ending);
    expect(model).toHaveBeenCalledTimes(3);
    await writeReport(options.workDir, { out: join(tempDir(), "report.html") });
  });

  test.each([
    ["accept", "accepted"],
    ["retry", "passed"],
  ])("because it cannot be judged takes %s", async (decision, status) => {
    const options = asking({ evaluator: verdicts({ a: "error" }, { a: "error" }, { a: "pass" }) });
    for (const _call of [1, 2]) expect(await runSprint(options)).toMatchObject({ ...waits, error: { step: "review" } });
    await answerSprint(options.workDir, { decision });
    expect(await runSprint(options)).toMatchObject({ status, output: "draft 1", attempts: 1 });
  });

  test("goes on by itself once a broken check is mended", async () => {
    const options = asking({ evaluator: check((output) => output.missing.field) });
    expect(await runSprint(options)).toMatchObject(waits);
    expect((await runSprint({ ...options, evaluator: check(() => true) })).status).toBe("passed");
  });

  test.each([
    new StepError("Slow down.", { code: "rate-limit" }),
    Object.assign(new Error("Overloaded."), { status: 529 }),
    new TypeError("fetch failed", { cause: Object.assign(new Error("refused"), { code: "ECONNREFUSED" }) }),
  ])("is not one that met an outage: %s", async (error) => {
    const generator = { generate: () => Promise.reject(error) };
    expect((await runSprint(asking({ generator }))).reason).toBe("generator-error");
  });
});

describe("a person's output", () => {
  const waitingWith = async (schema, text) => {
    const generator = modelGenerator({ model: replying(text), schema });
    const options = asking({
      generator,
      evaluator: check((output) => output.total > 5000),
      limits: { maxAttempts: 1 },
    });
    await runSprint(options);
    return options;
  };

  test.each([
    ["zod", z.object({ total: z.number() })],
    ["zod 3", z3.object({ total: z3.number() })],
    ["JSON Schema", { type: "object", properties: { total: { type: "number" } } }],
  ])("must fit the generator's schema: %s", async (_, schema) => {
    const { workDir } = await waitingWith(schema, '{"total":1}');
    for (const decision of ["accept", "edit"]) {
      await expect(answerSprint(workDir, { decision, output: { total: "two" } })).rejects.toThrow(
        /total: must be number/,
      );
    }
    writeFileSync(join(workDir, "result.json"), '"two"');
    await expect(answerSprint(workDir, { decision: "accept" })).rejects.toThrow(/does not fit/);
    expect((await answerSprint(workDir, { decision: "accept", output: { total: 2 } })).status).toBe("accepted");
  });

  test.each(["accept", "edit"])("must keep a rule that only zod knows: %s", async (decision) => {
    const options = await waitingWith(z.object({ total: z.number().refine((n) => n % 2 === 1, "odd") }), '{"total":1}');
    await answerSprint(options.workDir, { decision, output: { total: 6000 } });
    expect(await runSprint(options)).toMatchObject(waits);
  });

  test("is taken as it was given, in the form that a transform gives", async () => {
    const schema = z.object({
      total: z.string().transform((text) => Number(text) * 100),
      code: z.string().regex(/^x$/i),
    });
    const options = await waitingWith(schema, '{"total":"12.5","code":"x"}');
    await answerSprint(options.workDir, { decision: "accept", output: { total: 1300, code: "X" } });
    expect(await runSprint(options)).toMatchObject({ status: "accepted", output: { total: 1300 } });
  });

  test("is checked in a batch too", async () => {
    const { workDir: _own, ...options } = await waitingWith(z.object({ total: z.number() }), '{"total":1}');
    const seen = [];
    await runBatch(["x"], { root: tempDir(), id: String, sprint: () => options, onResult: (one) => seen.push(one) });
    await expect(answerSprint(seen[0].workDir, { decision: "accept", output: "two" })).rejects.toThrow(/does not fit/);
  });
});

describe("modelGenerator", () => {
  const Price = z.object({ euros: z.number().transform((euros) => euros * 100), isFinal: z.boolean() });
  const keepsItsDraft = async ({ prompt }) => {
    const shown = /"euros": ?([\d.]+)/.exec(prompt)?.[1];
    return { text: `{"euros":${shown ?? 12.5},"isFinal":${prompt.includes("rejected")}}` };
  };
  const pricing = () => ({
    generator: modelGenerator({ model: keepsItsDraft, schema: Price }),
    evaluator: check(({ isFinal }) => isFinal),
  });

  test("runs a transform once on a revised draft", async () => {
    expect((await runSprint(sprint(pricing()))).output).toEqual({ euros: 1250, isFinal: true });
  });

  test("does the same with zod 3", async () => {
    const schema = z3.object({ euros: z3.number().transform((euros) => euros * 100), isFinal: z3.boolean() });
    const options = sprint({ ...pricing(), generator: modelGenerator({ model: keepsItsDraft, schema }) });
    expect((await runSprint(options)).output).toEqual({ euros: 1250, isFinal: true });
  });

  test("shows the model no person's version that it would transform again", async () => {
    const options = asking({ ...pricing(), limits: { maxAttempts: 1 } });
    await runSprint(options);
    for (const answer of [{ decision: "edit", output: { euros: 1300, isFinal: false } }, { decision: "retry" }]) {
      await answerSprint(options.workDir, answer);
      await runSprint(options);
    }
    expect((await runSprint(options)).output).toEqual({ euros: 1250, isFinal: true });
  });

  test("keeps a reply that was cut off, and never sends its request again", async () => {
    const model = vi.fn((_request) =>
      Promise.reject(new StepError("Cut off.", { retryable: false, code: "cut-off", partialText: "## Part one" })),
    );
    const options = sprint({ generator: modelGenerator({ model }) });
    for (const _call of [1, 2, 3]) expect((await runSprint(options)).error.partialText).toBe("## Part one");
    expect(new Set(model.mock.calls.map(([{ prompt }]) => prompt)).size).toBe(3);
    expect(read(options.workDir, "state.json")).toContain("## Part one");
  });
});
