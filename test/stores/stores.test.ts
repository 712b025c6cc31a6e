import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import { check, evaluate, readSprint, route, runSprint, stages } from "harness-kit";
import { command, file, modelJudge, text } from "harness-kit/evaluators";
import { commandGenerator } from "harness-kit/generators";
import { directoryStore, memoryStore } from "harness-kit/stores";
import { scriptedModel, storeConformance } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { criteriaOf, drafts, read, sprint } from "../core/helpers.js";
import { tempDir } from "../support/temp.js";

const inMemory = (more) => ({ ...sprint(more), workDir: undefined, store: memoryStore(), id: "one" });

describe.each([
  ["memory", memoryStore],
  ["a directory", () => directoryStore(tempDir())],
])("in %s", (_name, makeStore) => {
  for (const { name, run } of storeConformance(makeStore)) it(name, run);
});

it("the conformance suite finds a store that lets two own an id", async () => {
  const careless = () => ({ ...memoryStore(), acquire: (id) => memoryStore().acquire(id) });
  const race = storeConformance(careless).find(({ name }) => name.includes("race"));
  await expect(race.run()).rejects.toThrow();
});

it("a sprint in memory, and evaluate, run where no file may be written", async () => {
  const permission = Number.parseInt(process.versions.node, 10) < 22 ? "--experimental-permission" : "--permission";
  const { stdout } = await execaNode(join(import.meta.dirname, "no-disk.mjs"), {
    nodeOptions: [permission, "--allow-fs-read=*"],
    ipc: false,
  });
  expect(JSON.parse(stdout)).toEqual({ status: "passed", attempts: 2, id: "one", passed: false });
});

it("work on files is refused before any call, also inside a composition", async () => {
  const judge = modelJudge({ model: scriptedModel([]), files: ["a.md"] });
  const evaluators = [command("true"), stages(route({ a: file("a.md", text({ mustContain: ["Hello"] })) })), judge];
  const cases = [
    ...evaluators.map((evaluator) => ({ evaluator })),
    { generator: commandGenerator("cat") },
    { outputDir: "out" },
  ];
  for (const more of cases) {
    const options = inMemory(more);
    await expect(runSprint(options)).rejects.toThrow(/needs a directory: give a workDir/);
    expect(await options.store.list()).toEqual([]);
  }
  await expect(runSprint({ ...inMemory(), workDir: "both" })).rejects.toThrow("not both");
  await expect(readSprint({ store: memoryStore(), id: "nobody" })).rejects.toMatchObject({ code: "NOT_FOUND" });
});

it("a generator of one's own that reaches for files is told why it cannot, and is not retried", async () => {
  const generator = drafts(({ outputDir }) => mkdirSync(join(outputDir, "src"), { recursive: true }));
  const { error } = await runSprint(inMemory({ generator }));
  expect([error.message, generator.tasks.length]).toEqual([expect.stringContaining("give a workDir"), 1]);
});

it("a directory store gives each id a work directory, with files and reviews", async () => {
  const store = directoryStore(tempDir());
  const generator = drafts(({ outputDir }) => writeFileSync(join(outputDir, "a.md"), "Hello"));
  const result = await runSprint({
    ...inMemory({ generator, evaluator: file("a.md", text({ mustContain: ["Hello"] })) }),
    store,
  });
  expect(result).toMatchObject({ status: "passed", id: "one", workDir: store.workDirOf("one") });
  expect(read(result.workDir, "review-01.md")).toContain("passed");
});

describe("evaluate", () => {
  const criteria = criteriaOf("a", "b");

  it("asks again about an error alone, and counts the spend", async () => {
    const asked = [];
    const b = check((_output, { recordUsage }) => {
      recordUsage({ costUsd: 0.5 });
      if (asked.push("b") < 4) throw new Error("Overloaded");
      return true;
    });
    const evaluator = route({ a: check(() => asked.push("a") > 0), b });
    const review = await evaluate(evaluator, { output: "x", criteria, retry: { minTimeoutMs: 0 } });
    expect([review.passed, review.usage.costUsd, asked.sort()]).toEqual([true, 1.5, ["a", "b", "b", "b"]]);
  });

  it("gives a program a directory, and never passes what it could not judge", async () => {
    expect((await evaluate(command("true"), { output: "x", criteria })).passed).toBe(true);
    const brokenCheck = () => undefined.length;
    const review = await evaluate(check(brokenCheck), { output: "x", criteria, retry: { retries: 0 } });
    expect(review).toMatchObject({ passed: false, error: { stack: expect.stringContaining("brokenCheck") } });
  });
});
