import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { runSprint } from "harness-kit";
import pMap from "p-map";
import { expect, it } from "vitest";
import { eventsOf, quickTempDir } from "./support.js";

async function run(workDir) {
  const calls = [];
  const {
    outputDir: _outputDir,
    workDir: _workDir,
    ...result
  } = await runSprint({
    workDir,
    contract: { objective: "x", criteria: [{ id: "a", description: "é" }] },
    generator: {
      generate: async ({ recordUsage }) => {
        calls.push("generation-finished");
        recordUsage({ costUsd: 1 });
        return { output: "🙂" };
      },
    },
    evaluator: {
      evaluate: async () => {
        calls.push("review-finished");
        return [{ criterionId: "a", status: "pass" }];
      },
    },
  });
  return { result, calls };
}

it("resumes from a journal cut at any byte, running just the steps that were cut off", {
  timeout: 180_000,
}, async () => {
  const directory = quickTempDir();
  const whole = await run(join(directory, "whole"));
  const journal = readFileSync(join(directory, "whole/events.jsonl"));
  const lineEndOf = (type) => journal.indexOf("\n", journal.indexOf(`"type":"${type}"`));

  const resumeFrom = async (length) => {
    const workDir = join(directory, String(length));
    mkdirSync(workDir);
    writeFileSync(join(workDir, "events.jsonl"), journal.subarray(0, length));
    const { result, calls } = await run(workDir);

    const paidTwice = length >= lineEndOf("usage") && length < lineEndOf("generation-finished");
    expect(calls, `cut at ${length}`).toEqual(whole.calls.filter((type) => length < lineEndOf(type)));
    expect(result).toEqual({ ...whole.result, usage: { ...whole.result.usage, costUsd: paidTwice ? 2 : 1 } });
    expect((await eventsOf(workDir)).at(-1).type).toBe("sprint-ended");
    rmSync(workDir, { recursive: true });
  };
  await pMap(Array(journal.length + 1).keys(), resumeFrom, { concurrency: 16 });
});
