import { check } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { file, jsonSchema, modelJudge, schema, text, yesNoJudge } from "harness-kit/evaluators";
import { aiSdkModel, openaiModel } from "harness-kit/models";
import { recordedModel } from "harness-kit/testing";
import { expect, test } from "vitest";
import { z } from "zod";
import { judge } from "./support.js";

const versionOf = (evaluator) => evaluator.version({ outputDir: "unused" });
const openai = (options = {}) =>
  openaiModel({ model: "a", baseURL: "http://127.0.0.1:1/v1", apiKey: "dummy", ...options });
const sdk = (modelId) => aiSdkModel({ specificationVersion: "v3", provider: "p", modelId, doStream: async () => ({}) });
const standard = (validate) => ({ "~standard": { version: 1, vendor: "own", validate } }) as never;
const positive = (n) => n > 0;
const small = (n) => n < 9;

test("a version follows the rules, the functions and the model, and nothing else", () => {
  const all = () =>
    [
      text({ mustContain: [/a/] }),
      text({ mustContain: [/b/] }),
      ...[positive, small].flatMap((fn) => [
        schema(z.object({ list: z.array(z.number().refine(fn)).optional() })),
        schema(z.lazy(() => z.number().transform(fn))),
        schema(standard(fn)),
        jsonSchema({ format: "own" }, { formats: { own: fn } }),
        file("a.json", schema(z.number().refine(fn))),
        file("a.txt", check(Boolean), { as: fn }),
      ]),
      ...[
        openai(),
        openai({ model: "b" }),
        openai({ baseURL: "http://127.0.0.1:2/v1" }),
        openai({ body: { reasoning_effort: "low" } }),
        claudeModel(),
        claudeModel({ effort: "low" }),
        sdk("a"),
        sdk("b"),
        recordedModel("none.jsonl", sdk("c")),
        recordedModel("none.jsonl", sdk("d")),
        async () => ({ text: "Yes" }),
        async () => ({ text: "No" }),
      ].flatMap((model) => [modelJudge({ model }), modelJudge({ model, method: "yes-no" }), yesNoJudge({ model })]),
    ].map(versionOf);
  expect(new Set(all()).size).toBe(all().length);
  expect(all()).toEqual(all());
});

test("a schema keeps its version with a default that varies, with recursion, and once it has been used", async () => {
  const node = z.object({
    id: z.number().default(Math.random),
    mail: z.email().optional(),
    next: z.lazy(() => node).optional(),
    get children() {
      return z.array(node).optional();
    },
  });
  const before = versionOf(schema(node));
  await judge(schema(node), { next: { mail: "a" }, children: [{}] });
  expect(versionOf(schema(node))).toBe(before);
});

test("a model's id does not follow its key or its price", () => {
  const other = { apiKey: "other", headers: { "x-key": "k" }, prices: { a: { input: 1, output: 1 } } };
  expect(openai({ ...other, baseURL: "http://me:pw@127.0.0.1:1/v1?key=k" }).id).toBe(openai().id);
});
