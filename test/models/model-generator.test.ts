import { symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { modelGenerator } from "harness-kit/generators";
import { scriptedModel } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { contract, PNG, sprint } from "../claude/support.js";
import { tempDir } from "../support/temp.js";

describe("modelGenerator", () => {
  it("gives a plain function the contract, sources, previous output and review", async () => {
    const prompts = [];
    const model = async ({ prompt }) => ({ text: `Draft ${prompts.push(prompt)}`, usage: { inputTokens: 5 } });
    const evaluate = async ({ output }) => [
      { criterionId: "good", status: output === "Draft 2" ? "pass" : "fail", evidence: "Too dry", fix: "Add water" },
    ];
    const result = await sprint({
      contract: { ...contract, constraints: ["No jokes"] },
      generator: modelGenerator({ model, sources: { recipe: { flour: 200 } }, instructions: "Be brief" }),
      evaluator: { evaluate },
    });
    expect(result).toMatchObject({ output: "Draft 2", usage: { inputTokens: 10 } });
    const parts = ["Do the work", "It is good work", "No jokes", '"flour": 200', "Be brief", "Draft 1", "Add water"];
    for (const part of parts) expect(prompts[1]).toContain(part);
  });

  it.each([
    ["zod", z.object({ age: z.number().min(18) })],
    ["JSON Schema", { type: "object", properties: { age: { type: "number", minimum: 18 } }, required: ["age"] }],
    ["draft 7", { $schema: "http://json-schema.org/draft-07/schema#", properties: { age: { minimum: 18 } } }],
  ])("sends back a reply that does not fit, within the attempt (%s)", async (_kind, schema) => {
    const model = scriptedModel(["Sure! Here it is.", '{"age":3}', '```json\n{"age":30}\n```']);
    const result = await sprint({ generator: modelGenerator({ model, schema }) });
    expect(result).toMatchObject({ attempts: 1, output: { age: 30 } });
    expect(model.calls[1].prompt).toContain("it is not JSON");
    expect(model.calls[2].prompt).toMatch(/\{"age":3\}.*age: .*18/s);
    expect(model.calls[2].prompt).not.toContain("Sure!");
  });

  it("reads a JSON Schema as jsonSchema() does, so that 19.99 is a multiple of 0.01", async () => {
    const model = scriptedModel(['{"price":19.995}', '{"price":19.99}']);
    const schema = { type: "object", properties: { price: { multipleOf: 0.01 } } };
    const result = await sprint({ generator: modelGenerator({ model, schema }) });
    expect(result).toMatchObject({ attempts: 1, output: { price: 19.99 } });
    expect(model.calls[1].prompt).toContain("price: expected a multiple of 0.01, found 19.995");
  });

  it("takes keywords, formats and drafts that no validator knows, but not a broken pattern", async () => {
    const schema = { $schema: "https://example.com/mine", type: "string", format: "colour", maxLenght: 1 };
    const result = await sprint({ generator: modelGenerator({ model: scriptedModel(['"teal"']), schema }) });
    expect(result.output).toBe("teal");
    const broken = { model: scriptedModel([]), schema: { anyOf: [{ pattern: "(" }] } };
    expect(() => modelGenerator(broken)).toThrow(/schema cannot be used/);
  });

  it("pauses rather than return an output that never fits, or an empty one", async () => {
    const model = scriptedModel(["1", "2"]);
    const unfit = await sprint({ generator: modelGenerator({ model, schema: z.string(), maxRepairs: 1 }) });
    expect(unfit).toMatchObject({ status: "paused", error: { code: "schema-mismatch", retryable: false } });
    const empty = await sprint({ generator: modelGenerator({ model: scriptedModel([" \n"]) }) });
    expect(empty.error.message).toMatch(/empty/);
  });

  it.each([
    [["images"], ["page.png"]],
    [[], undefined],
  ])("shows the review's screenshots to a model that accepts %j", async (accepts, names) => {
    const outside = join(tempDir(), "private.png");
    const evidenceDir = tempDir();
    writeFileSync(outside, PNG);
    writeFileSync(join(evidenceDir, "page.png"), PNG);
    symlinkSync(outside, join(evidenceDir, "link.png"));
    const items = [{ criterionId: "good", status: "fail", attachments: ["link.png", "gone.png", "page.png"] }];
    const model = scriptedModel(["Mended"], { accepts });
    await modelGenerator({ model }).generate({
      contract,
      handoff: { completed: [], remaining: [], decisions: [], artifacts: [] },
      previous: { output: "Old", review: { attempt: 1, passed: false, items } },
      evidenceDir,
      signal: new AbortController().signal,
    });
    expect(model.calls[0].attachments?.map(({ name }) => name)).toEqual(names);
  });

  it("has a fingerprint that follows its sources and schema, and not its model", () => {
    const of = (options) => modelGenerator({ model: scriptedModel([]), ...options }).fingerprint;
    expect(of({ sources: { a: "1", b: "2" } })).toBe(of({ sources: { b: "2", a: "1" }, maxRepairs: 5 }));
    expect(new Set([{}, { sources: { a: "1" } }, { sources: { a: "2" } }, { schema: z.number() }].map(of)).size).toBe(
      4,
    );
  });

  it.each([
    [{ model: "gpt" }, /model is "gpt"; use a function/],
    [{ sources: { text: undefined } }, /sources\.text is missing/],
    [{ sources: { text: Promise.resolve("forgot to await") } }, /sources\.text is an object; use text/],
    [{ sources: { logo: PNG } }, /sources\.logo is image\/png, but the model's `accepts` lacks "images"/],
    [{ schema: z.object({ all: z.array(z.object({ due: z.date() })) }) }, /all\.0\.due is a z\.date\(\).*z\.iso/],
    [{ schema: { type: "strnig" } }, /schema cannot be used/],
  ])("refuses bad options at once (%#)", (options, message) => {
    expect(() => modelGenerator({ model: scriptedModel([]), ...options })).toThrow(message);
  });
});
