import { jsonSchema, schema, text } from "harness-kit/evaluators";
import { expect, test } from "vitest";
import { z } from "zod";
import { judge } from "./support.js";

const ENDLESS = /^(x+x+)+y$/;
const BAIT = "x".repeat(60);
const timeoutMs = 100;

test.each([
  ["a ban", text({ mustNotContain: [ENDLESS], timeoutMs }), BAIT],
  ["an ending", text({ endsWith: ENDLESS, timeoutMs }), BAIT],
  ["a pattern", jsonSchema({ items: { pattern: ENDLESS.source } }, { timeoutMs }), ["xxy", BAIT]],
  ["a property's name", jsonSchema({ patternProperties: { [ENDLESS.source]: false } }, { timeoutMs }), { [BAIT]: 1 }],
  ["a zod schema", schema(z.object({ a: z.string().regex(ENDLESS) }), { timeoutMs }), { a: BAIT }],
])("%s that backtracks without end is an error that names it", async (_name, evaluator, output) => {
  const { status, evidence, retry } = await judge(evaluator, output);
  expect({ status, retry }).toEqual({ status: "error", retry: { retryable: false } });
  expect(evidence).toContain("timed out after 100 ms");
  expect(evidence).toContain(ENDLESS.source);
});

test("so is a format, and a pattern that is slow only on a long text", async () => {
  const format = jsonSchema({ format: "code" }, { formats: { code: ENDLESS }, timeoutMs });
  expect((await judge(format, BAIT)).evidence).toContain('matching the format "code" against "xxx');
  expect((await judge(text({ mustContain: [/x*x*x*y/], timeoutMs }), "x".repeat(5000))).status).toBe("error");
});

test("an evaluator that timed out still judges the next output", async () => {
  const evaluator = jsonSchema({ anyOf: [{ type: "string", pattern: ENDLESS.source }] }, { timeoutMs });
  const statuses = [];
  for (const output of [BAIT, "xxy", "z"]) statuses.push((await judge(evaluator, output)).status);
  expect(statuses).toEqual(["error", "pass", "fail"]);
});

test("the signal ends a check long before its limit", async () => {
  const evaluator = text({ mustContain: [ENDLESS], timeoutMs: 600_000 });
  await expect(judge(evaluator, BAIT, { signal: AbortSignal.timeout(20) })).rejects.toMatchObject({
    name: "TimeoutError",
  });
});

test.each(["- ", "> ", "1. "])("Markdown nested without end by %j is an error, and hides no phrase", async (mark) => {
  const output = `Hi\n\n${mark.repeat(15_000)}s**e**cret`;
  for (const rules of [{ headings: ["A"] }, { words: { max: 5 } }, { mustNotContain: ["secret"] }]) {
    expect(await judge(text(rules), output)).toMatchObject({
      status: "error",
      evidence: "The Markdown on line 3 is nested too deeply to check.",
    });
  }
});
