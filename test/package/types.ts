// Compiled by docs.test.ts and never run. Each @ts-expect-error is misuse that must not type-check.
import {
  check,
  type Evaluator,
  type Generator,
  type Model,
  mapOutput,
  readBatch,
  route,
  runBatch,
  runSprint,
  stages,
  vote,
} from "harness-kit";
import { claudeGenerator, claudeJudge } from "harness-kit/claude";
import { jsonSchema, modelJudge, schema, text } from "harness-kit/evaluators";
import { modelGenerator } from "harness-kit/generators";
import { regradeBatch } from "harness-kit/review";
import { memoryStore } from "harness-kit/stores";
import { runEvaluator, scriptedGenerator } from "harness-kit/testing";
import { expectTypeOf } from "vitest";
import { z } from "zod";

interface Invoice {
  title: string;
  lines: number[];
  total: number;
}
const Invoice = z.object({ title: z.string(), lines: z.array(z.number()), total: z.number() });
const criteria = [{ id: "total", description: "The total is right" }];
const base = { workDir: "work", contract: { objective: "Bill", criteria } };
declare const generator: Generator<Invoice>;
declare const model: Model;
const total = check((invoice: Invoice) => invoice.total > 0 || "no total");
const prose = check((output: string) => output.length > 0);

// An interface is a fine Output, and the status tells whether there is one.
const result = await runSprint({ ...base, generator, evaluator: total });
expectTypeOf(result.output).toEqualTypeOf<Invoice | undefined>();
if (result.status === "passed") expectTypeOf(result.output).toExtend<Invoice>();
if (result.reason === "evaluator-error") expectTypeOf(result.error.message).toBeString();

// Output comes from the schema, through evaluators that take anything.
const composed = await runSprint({
  ...base,
  generator: claudeGenerator({ sources: { transcript: "" }, schema: Invoice }),
  evaluator: stages(route({ shape: jsonSchema({ type: "object" }), zod: schema(Invoice), total }), claudeJudge()),
});
expectTypeOf(composed.output?.total).toEqualTypeOf<number | undefined>();
expectTypeOf(modelGenerator({ model })).toEqualTypeOf<Generator<string>>();
expectTypeOf(vote([total, modelJudge({ model })])).toExtend<Evaluator<Invoice>>();
expectTypeOf(mapOutput((invoice: Invoice) => invoice.title, text({ words: { max: 9 } }))).toEqualTypeOf<
  Evaluator<Invoice>
>();

// Functions written in place need the type named once.
const inline = await runSprint<{ attempt: number }>({
  ...base,
  generator: { generate: async ({ attempt }) => ({ output: { attempt } }) },
  evaluator: check((output) => output.attempt > 1),
});
expectTypeOf(inline.output?.attempt).toEqualTypeOf<number | undefined>();
await runSprint<Invoice>({ ...base, generator, evaluator: route({ total: check((invoice) => invoice.total > 0) }) });
await runSprint<Invoice>({
  ...base,
  generator,
  evaluator: stages(route({ shape: schema(Invoice), total: check((invoice) => invoice.total > 0) }), claudeJudge()),
});
await runSprint({ ...base, generator: scriptedGenerator([{ output: "text" }]), evaluator: prose });

// A batch's results and records name directories only where it has them.
const store = memoryStore();
const batch = { root: "bills", id: String, sprint: () => ({ contract: base.contract, generator, evaluator: total }) };
await runBatch([1], { ...batch, onResult: ({ result }) => result?.outputDir });
await runBatch([1], { ...batch, store, onResult: ({ result }) => [result?.id, result?.output?.total] });
// @ts-expect-error: not in a store
await runBatch([1], { ...batch, store, onResult: ({ result }) => result?.outputDir });
for await (const { record } of readBatch("bills")) record?.outputDir;
// @ts-expect-error: not in a store
for await (const { record } of readBatch("bills", { store })) record?.outputDir;
regradeBatch("bills", { grader: ({ record }) => ({ evaluator: total, fingerprint: record.outputDir }) });
// @ts-expect-error: not in a store
regradeBatch("bills", { store, grader: ({ record }) => ({ evaluator: total, fingerprint: record.outputDir }) });
const inStore = { store, root: "bills" };
// @ts-expect-error: however the store is given
regradeBatch(inStore, { grader: ({ record }) => ({ evaluator: total, fingerprint: record.outputDir }) });

// @ts-expect-error: an evaluator of strings cannot judge an object
await runSprint({ ...base, generator, evaluator: prose });
// @ts-expect-error: nor can it inside a composition
await runSprint({ ...base, generator, evaluator: stages(route({ title: prose }), total) });
// @ts-expect-error: nor in a test
await runEvaluator(prose, { criteria, output: { title: "" } });
// @ts-expect-error: limits go under `limits`
await runSprint({ ...base, generator, evaluator: total, maxAttempts: 3 });
// @ts-expect-error: a check must give a verdict
check((_: string) => {});
// @ts-expect-error: there is no such status
({ evaluate: async () => [{ criterionId: "total", status: "ok" }] }) satisfies Evaluator<string>;
