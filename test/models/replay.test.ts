// Real replies of SmolLM3-3B (Q4_0, thinking off), replayed. After a prompt has changed, delete the file and record
// again: RECORD_WITH=local:SmolLM3-3B-Q4_0.gguf npm test -- replay
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { check } from "harness-kit";
import { file, modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { modelAgent, modelGenerator } from "harness-kit/generators";
import { modelFromName } from "harness-kit/models";
import { recordedModel, runEvaluator } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { sprint } from "../claude/support.js";

const model = recordedModel(
  join(import.meta.dirname, "smollm3-3b.jsonl"),
  modelFromName(process.env.RECORD_WITH ?? ""),
);

describe("on recorded replies of a real model", { timeout: 600_000 }, () => {
  const sources = { notice: "The pool is closed on Monday for cleaning. It opens again on Tuesday at 7." };
  const criteria = [{ id: "faithful", description: "The summary is true to the notice." }];

  const judge = async (make, day) => {
    const output = `The pool is shut on ${day}, and reopens on Tuesday.`;
    return (await runEvaluator(make({ model, sources }), { criteria, output })).items[0];
  };

  it("yesNoJudge passes a true summary, and says what is wrong with a false one", async () => {
    expect((await judge(yesNoJudge, "Monday")).status).toBe("pass");
    expect(await judge(yesNoJudge, "Friday")).toMatchObject({
      status: "fail",
      evidence: expect.stringContaining("Monday"),
    });
  });

  // The verdict that was recorded is a needless fail, for leaving out the hour. This tests the reading of it.
  it("modelJudge reads a whole verdict, and finds its quotes", async () => {
    const { status, evidence } = await judge((options) => modelJudge({ ...options, method: "review" }), "Monday");
    expect([status === "error", evidence]).toEqual([false, expect.stringContaining('Quote from source "notice"')]);
  });

  it("the loop fixes a fault that only the review names", async () => {
    const result = await sprint({
      contract: {
        objective: "Write a slogan for a bakery",
        criteria: [{ id: "brand", description: "Names the bakery" }],
      },
      generator: modelGenerator({ model }),
      evaluator: check((text) => text.includes("Millstone") || "The bakery is called Millstone."),
    });
    expect([result.status, result.attempts > 1]).toEqual(["passed", true]);
  });

  it("the agent's tool call is run, and its false claim to be done does not pass", async () => {
    const result = await sprint({
      contract: {
        objective: "Write the word hello in the file greeting.txt",
        criteria: [{ id: "file", description: "greeting.txt holds hello" }],
      },
      generator: modelAgent({ model, maxTurns: 5 }),
      evaluator: file(
        "greeting.txt",
        check((text) => /hello/.test(text)),
      ),
      limits: { maxAttempts: 1 },
    });
    expect(result).toMatchObject({ status: "failed", output: expect.stringMatching(/has been updated/) });
    expect(readFileSync(join(result.workDir, "logs/transcripts/attempt-01.jsonl"), "utf8")).toContain(
      '"result":"Saved."',
    );
  });
});
