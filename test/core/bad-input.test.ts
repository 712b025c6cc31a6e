import { existsSync, mkdirSync, readdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { HandoffState, readSprint, runSprint, SprintContract } from "harness-kit";
import { describe, expect, test } from "vitest";
import { criteriaOf, filesIn, sprint } from "./helpers.js";

describe("options", () => {
  const tooMany = Array.from({ length: 10_001 }, (_, index) => ({ id: `c${index}`, description: "x" }));

  test.each([
    [{ maxAttempts: 3 }, "maxAttempts is unknown; check the spelling, or leave it out."],
    [{ limits: { maxAttempts: Number.NaN } }, "limits.maxAttempts is NaN; use a whole number of 1 or more."],
    [{ limits: { maxAttempts: 0 } }, "limits.maxAttempts is 0; use a whole number of 1 or more."],
    [{ limits: { maxCostUsd: "2" } }, 'limits.maxCostUsd is "2"; use a finite number above 0'],
    [{ retry: { minTimeout: 1 } }, "retry.minTimeout is unknown"],
    [{ onExhausted: "wait" }, 'onExhausted is "wait"; use "fail" or "ask".'],
    [{ workDir: "" }, 'workDir is ""; use the path of a directory.'],
    [{ generator: async () => "text" }, "use an object with the function generate."],
    [{ contract: undefined }, "contract is missing; use { objective, criteria }."],
    [{ criteria: [] }, "contract.criteria is empty; add at least one criterion."],
    [{ criteria: criteriaOf("a", "a") }, 'contract.criteria[1].id is "a"; that is a duplicate'],
    [{ criteria: [{ id: "a", description: " " }] }, 'contract.criteria[0].description is " "; use some text.'],
    [{ criteria: [{ id: "a", description: "x", required: false }] }, "make at least one criterion required"],
    [{ criteria: [{ id: "a", description: "x", minScore: 7 }] }, "minScore is 7; use a number from 0 to 1."],
    [{ criteria: tooMany }, "the limit is 10000 criteria"],
  ])("case %# names the field and the fix, before anything is called or written", async (overrides, message) => {
    const options = sprint(overrides);
    const error = await runSprint(options).catch((thrown) => thrown);
    expect([error.code, error.message]).toEqual(["INVALID_OPTIONS", expect.stringContaining(message)]);
    expect(existsSync(options.workDir)).toBe(false);
  });

  test("an outputDir that holds the workDir is refused", async () => {
    const options = sprint();
    await expect(runSprint({ ...options, outputDir: dirname(options.workDir) })).rejects.toThrow(
      /outputDir holds workDir/,
    );
  });

  test("the contract and the handoff are zod schemas too", async () => {
    const options = sprint();
    const { handoff } = await runSprint(options);
    expect([SprintContract.parse(options.contract), HandoffState.parse(handoff)]).toEqual([options.contract, handoff]);
  });
});

describe("output", () => {
  const producing = (output) => sprint({ generator: { generate: async () => ({ output }) } });
  const cyclic = { lines: [{}] };
  cyclic.lines[0].parent = cyclic;

  test.each([
    [{ lines: [{ total: 1 }, { total: Number.NaN }] }, "output.lines[1].total is NaN; use a finite number or null"],
    [{ first: { deep: 1 }, id: 1n }, "output.id is a BigInt"],
    [{ byId: new Map() }, "output.byId is a Map"],
    [{ later: Promise.resolve() }, "output.later is a Promise; await it"],
    [cyclic, "output.lines[0].parent is a circular reference"],
    [undefined, "output is missing; return { output }"],
    ["x".repeat(33 * 1024 * 1024), "over the limit of 32 MiB"],
  ])("case %# that JSON cannot hold is named, and never judged", async (output, message) => {
    const options = producing(output);
    const { reason, error } = await runSprint(options);
    expect([reason, error.message]).toEqual(["generator-error", expect.stringContaining(message)]);
    expect(options.evaluator.submissions).toEqual([]);
  });

  test("goes through JSON on the first run too", async () => {
    const twice = { n: 1 };
    const options = producing({ when: new Date(0), gone: undefined, pair: [twice, twice] });
    const expected = { when: "1970-01-01T00:00:00.000Z", pair: [{ n: 1 }, { n: 1 }] };
    expect((await runSprint(options)).output).toStrictEqual(expected);
    expect(options.evaluator.submissions[0].output).toStrictEqual(expected);
  });
});

describe("someone else's directory", () => {
  test.each(["task.md", "output/thesis.tex", "plan.md", "events.jsonl"])(
    "one that holds %s is left alone",
    async (path) => {
      const options = sprint();
      mkdirSync(dirname(join(options.workDir, path)), { recursive: true });
      writeFileSync(join(options.workDir, path), "mine");
      await expect(runSprint(options)).rejects.toMatchObject({ code: "STATE_DAMAGED" });
      await expect(readSprint(options.workDir)).rejects.toMatchObject({ code: "STATE_DAMAGED" });
      expect(filesIn(options.workDir)).toEqual({ [path]: "mine" });
      expect(readdirSync(options.workDir)).toHaveLength(1);
    },
  );

  test("files under other names are no obstacle", async () => {
    const options = sprint();
    mkdirSync(join(options.workDir, "output"), { recursive: true });
    writeFileSync(join(options.workDir, "input.csv"), "a,b");
    expect((await runSprint(options)).status).toBe("passed");
  });
});
