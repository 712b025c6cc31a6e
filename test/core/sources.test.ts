import { check, purgeSprint, runBatch, runSprint } from "harness-kit";
import { modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { commandGenerator } from "harness-kit/generators";
import { memoryStore } from "harness-kit/stores";
import { describe, expect, it } from "vitest";
import { tempDir } from "../support/temp.js";
import { filesIn, read, sprint, verdicts } from "./helpers.js";

const sources = { invoice: "Total due: 41.20", order: { lines: [{ qty: 2 }] } };

describe("a sprint's sources", () => {
  it.each(["a directory", "memory"])("reach both roles, and may not change, in %s", async (where) => {
    const stored = where === "memory" && { store: memoryStore(), id: "one", workDir: undefined };
    const options = sprint({ sources, ...stored });
    await runSprint(options);
    expect(options.generator.tasks[0].sources).toEqual(sources);
    expect(options.evaluator.submissions[0].sources).toEqual(sources);
    for (const other of [{ ...sources, invoice: "Total due: 42.10" }, undefined]) {
      await expect(runSprint({ ...options, sources: other })).rejects.toMatchObject({ code: "INPUT_CHANGED" });
    }
  });

  it("leave the fingerprint alone when there are none", async () => {
    const options = sprint();
    await runSprint(options);
    expect((await runSprint({ ...options, sources: {} })).status).toBe("passed");
  });

  it("are stored once, and are deleted by a purge", async () => {
    const options = sprint({ sources, evaluator: verdicts({ a: "fail" }), limits: { maxAttempts: 1 } });
    await runSprint(options);
    await runSprint({ ...options, limits: { maxAttempts: 3 } });
    expect(read(options.workDir, "events.jsonl").match(/41\.20/g)).toHaveLength(1);
    await purgeSprint(options.workDir);
    expect(JSON.stringify(filesIn(options.workDir))).not.toContain("41.20");
  });

  it("cannot be changed by the generator", async () => {
    const generate = async (task) => ({ output: task.sources.order.lines.push({ qty: 9 }) });
    const options = sprint({ sources, generator: { generate } });
    await runSprint(options);
    expect(options.evaluator.submissions[0].sources.order).toEqual({ lines: [{ qty: 2 }] });
  });

  it("are an item's own in a batch", async () => {
    const { workDir: _workDir, ...options } = sprint({
      generator: { generate: async (task) => ({ output: task.sources.item }) },
      evaluator: check((output, { sources }) => output === sources.item),
    });
    const batch = { root: tempDir(), id: String, sprint: (item) => ({ ...options, sources: { item } }) };
    expect((await runBatch(["one", "two"], batch)).counts.passed).toBe(2);
  });

  it("are shown to a judge beside its own, and can be quoted", async () => {
    const prompts = [];
    const verdict = { evidence: "It agrees.", quotes: ["due: 41.20"], status: "pass", fix: "" };
    const answering = (text) => async (request) => {
      prompts.push(JSON.stringify(request));
      return { text };
    };
    const own = { policy: "Pay within a week" };
    for (const evaluator of [
      modelJudge({ model: answering(JSON.stringify({ verdicts: { a: verdict } })), sources: own }),
      yesNoJudge({ model: answering("Yes"), sources: own }),
    ]) {
      expect((await runSprint(sprint({ sources, evaluator }))).status).toBe("passed");
      expect(prompts.at(-1)).toMatch(/Pay within a week.*>\\nTotal due: 41\.20\\n<\//);
    }
  });

  it("are shown to a program", async () => {
    const generator = commandGenerator("cat");
    expect((await runSprint(sprint({ sources, generator }))).output).toMatch(/name="invoice">\nTotal due: 41\.20\n</);
  });

  it.each([
    [{ scan: new Uint8Array([0, 255]) }, "sources.scan"],
    [{ rows: new Map() }, "sources.rows"],
    [{ huge: "x".repeat(21 * 2 ** 20) }, "20 MiB"],
  ])("are refused where they cannot be kept: %#", async (bad, message) => {
    await expect(runSprint(sprint({ sources: bad }))).rejects.toThrow(message);
  });
});
