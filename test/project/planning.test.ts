import { statSync } from "node:fs";
import { join } from "node:path";
import { generatorPlanner, modelPlanner } from "harness-kit/project";
import { scriptedGenerator, scriptedModel } from "harness-kit/testing";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { git, has, LIST, project, read, subjects, write } from "./support.js";

const features = (from: number, count: number) =>
  Array.from({ length: count }, (_, index) => ({
    category: "core",
    description: `Make f${from + index}`,
    steps: ["Look"],
  }));

test("plans 200 features in batches that survive a pause, and lets a person edit the list before the build", async () => {
  const dir = join(tempDir(), "new");
  const usage = { costUsd: 1 };
  const model = scriptedModel([
    { json: { features: features(1, 80), done: true, initScript: "#!/bin/sh\r\necho ready\r\n" }, usage },
    { text: '{"features": [{"category": "co', usage },
    { json: { features: features(71, 80), done: false }, usage },
    new Error("The model is down"),
    { json: { features: features(151, 80), done: false }, usage },
  ]);
  const planner = modelPlanner({ model, batchSize: 80, minFeatures: 100, maxFeatures: 200 });
  const { run, built } = project(dir, { brief: "A shop", planner });
  expect(await run()).toMatchObject({ status: "paused", reason: "planner-error", features: [] });
  expect(has(dir, LIST)).toBe(false);

  expect(await run({ planOnly: true })).toMatchObject({ reason: "planned", usage: { costUsd: 4 } });
  model.assertDone();
  expect(model.calls[2]?.prompt).toMatch(/A shop.*80\. Make f80.*not JSON/s);
  const list = JSON.parse(read(dir, LIST));
  expect(list).toEqual(features(1, 200).map((feature) => ({ ...feature, passes: false })));
  expect([read(dir, "init.sh"), statSync(join(dir, "init.sh")).mode & 0o100]).toEqual([
    "#!/bin/sh\necho ready\n",
    0o100,
  ]);
  expect(git(dir, "ls-files").split("\n")).toEqual(["claude-progress.txt", LIST, "init.sh"]);
  expect([subjects(dir), built]).toEqual([["Set up the project with 200 features"], []]);

  write(dir, LIST, JSON.stringify([list[6]]));
  expect([(await run()).status, built]).toEqual(["passed", ["f7"]]);
});

test("plans over any generator, from its output or its file, and keeps an init.sh that is there", async () => {
  const dir = tempDir();
  write(dir, "init.sh", "true");
  const generator = scriptedGenerator<unknown>([
    { output: { features: features(1, 1), done: false, initScript: "false" } },
    { files: { "batch.json": JSON.stringify({ features: features(2, 1), done: true }) }, output: "I wrote the file." },
  ]);
  const result = await project(dir).run({ brief: "A book", planner: generatorPlanner({ generator }), planOnly: true });
  expect(result.features.map(({ description }) => description)).toEqual(["Make f1", "Make f2"]);
  expect(generator.calls[1]?.contract.objective).toMatch(/A book.*1\. Make f1/s);
  expect([read(dir, "init.sh"), has(dir, "batch.json")]).toEqual(["true", false]);
});

test("pauses on a planner that only repeats itself", async () => {
  const planner = { plan: async () => ({ features: features(1, 1), done: false }) };
  const { reason, message } = await project(tempDir()).run({ brief: "A book", planner });
  expect([reason, message]).toEqual(["planner-error", expect.stringContaining("adds no new feature")]);
});

test("refuses bounds that no plan can meet", () => {
  expect(() => modelPlanner({ model: scriptedModel([]), minFeatures: 600 })).toThrow(/minFeatures is 600/);
});
