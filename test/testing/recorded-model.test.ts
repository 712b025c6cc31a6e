import { appendFileSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { StepError } from "harness-kit";
import { modelAgent } from "harness-kit/generators";
import { recordedModel, scriptedModel } from "harness-kit/testing";
import { expect, it } from "vitest";
import { sprint } from "../claude/support.js";
import { ask } from "../models/support.js";
import { tempDir } from "../support/temp.js";

const newFile = () => join(tempDir(), "replies/model.jsonl");
const textOf = async (model, prompt) => (await ask(model, { prompt })).outcome.text;

it("replays replies, spend and probabilities with no model, and keeps no prompt", async () => {
  const file = newFile();
  const reply = { text: "Yes", probabilities: { Yes: 0.9, No: 0.1 } };
  await ask(
    recordedModel(file, async () => ({ ...reply, usage: { inputTokens: 5 } })),
    { prompt: "A private matter" },
  );
  expect(await ask(recordedModel(file), { prompt: "A private matter" })).toEqual({
    outcome: reply,
    usages: [{ inputTokens: 5 }],
  });
  expect(readFileSync(file, "utf8")).not.toContain("private");
});

it.each([{ prompt: "Other" }, { schema: { type: "string" } }, { temperature: 1 }])(
  "%j was not recorded, and says so",
  async (request) => {
    const file = newFile();
    await ask(recordedModel(file, scriptedModel(["Hi"])));
    const { outcome } = await ask(recordedModel(file), request);
    expect(outcome).toMatchObject({ code: "not-recorded", retryable: false, message: expect.stringContaining(file) });
  },
);

it("plays a repeated request's replies in order, and records only what is new, after a crash too", async () => {
  const file = newFile();
  const first = recordedModel(file, scriptedModel(["One", "Two"]));
  await textOf(first, "A");
  await textOf(first, "A");
  appendFileSync(file, '{"request":"cut sho');
  const second = recordedModel(file, scriptedModel(["Three"]));
  expect([await textOf(second, "A"), await textOf(second, "B")]).toEqual(["One", "Three"]);
  const replay = recordedModel(file);
  const texts = [];
  for (const prompt of "BAAA") texts.push(await textOf(replay, prompt));
  expect(texts).toEqual(["Three", "One", "Two", "Two"]);
});

it("records a cut-off, and not an outage", async () => {
  const file = newFile();
  const model = recordedModel(file, scriptedModel([new StepError("Long", { code: "cut-off" }), new Error("Down")]));
  for (const prompt of "AB") await ask(model, { prompt });
  const codes = await Promise.all(
    [..."AB"].map(async (prompt) => (await ask(recordedModel(file), { prompt })).outcome.code),
  );
  expect(codes).toEqual(["cut-off", "not-recorded"]);
});

it("replays an agent with real tools, across a reset", async () => {
  const file = newFile();
  const write = (file_path, content) => ({ name: "write", input: { file_path, content } });
  const script = [
    { toolCalls: [write("a", "x".repeat(9000)), write("never", "")] },
    { toolCalls: [write("b", "two")], text: "Done" },
  ];
  for (const model of [
    () => recordedModel(file, scriptedModel(script, { accepts: ["tools"] })),
    () => recordedModel(file),
  ]) {
    const events = [];
    const generator = modelAgent({ model: model(), resetAfterTokens: 2000 });
    const result = await sprint({ generator, onEvent: ({ type }) => events.push(type) });
    expect([result.output, readFileSync(join(result.outputDir, "b"), "utf8")]).toEqual(["Done", "two"]);
    expect(events).toContain("context-reset");
  }
});

it("does not replay an answer to a tool result that has changed", async () => {
  const file = newFile();
  const tools = (text) => [{ name: "test", description: "", schema: {}, call: async () => ({ text }) }];
  await ask(recordedModel(file, scriptedModel([{ toolCalls: [{ name: "test" }], text: "All pass" }])), {
    tools: tools("ok"),
  });
  expect((await ask(recordedModel(file), { tools: tools("1 failed") })).outcome.code).toBe("not-recorded");
});

it("never writes to a file that is something else", () => {
  const file = join(tempDir(), "notes.txt");
  writeFileSync(file, "My notes");
  expect(() => recordedModel(file, scriptedModel([]))).toThrow(/is not a recording/);
});

// The fixture stands for recordings that users already have. If this fails, fix the code: never remake the fixture.
it("replays a recording of format 1", async () => {
  const model = recordedModel(join(import.meta.dirname, "../fixtures/recording-1.jsonl"));
  const request = { prompt: "Is café open?", choices: ["Yes", "No"], temperature: 0 };
  expect(await model({ ...request, signal: new AbortController().signal })).toMatchObject({
    text: "Yes",
    probabilities: { Yes: 0.9, No: 0.1 },
  });
});
