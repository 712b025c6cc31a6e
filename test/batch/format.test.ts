import { appendFileSync, cpSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { readStatus } from "harness-kit/observe";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { batchOf, itemsIn, NONE } from "./support.js";

function copyOfFixture() {
  const root = join(tempDir(), "batch");
  cpSync(new URL("../fixtures/batch-1", import.meta.url), root, { recursive: true });
  return root;
}

test("a batch in format 1 is read, keeps its spend, and goes on where it stopped", async () => {
  const root = copyOfFixture();
  expect(await itemsIn(root)).toMatchObject([
    { id: "Changed", status: "errored", error: { code: "INPUT_CHANGED" }, record: { status: "passed" } },
    { id: "passed/通话", status: "passed", record: { output: "report on passed/通话" } },
    { id: "paused", status: "paused" },
    { id: "purged", status: "passed", record: { purged: true } },
    { id: "unreadable", status: "errored", error: { message: "There is no transcript." } },
  ]);
  const { run, calls } = batchOf({ root, concurrency: 1 });
  expect((await run(["new"], { limits: { maxCostUsd: 1 } })).stopped.reason).toBe("max-cost");
  const result = await run(["Changed", "passed/通话", "paused", "purged", "unreadable"]);
  expect(result).toMatchObject({ counts: { ...NONE, passed: 5 }, usage: { costUsd: 1 } });
  expect(calls).toEqual(["paused", "unreadable"]);
});

test("the mark that an earlier release left of a repeated id is shown until the next run", async () => {
  const root = copyOfFixture();
  const { id, workDir } = (await itemsIn(root))[2];
  writeFileSync(`${workDir}.repeated.json`, JSON.stringify({ id }));
  const repeat = { id, workDir, status: "errored" };
  expect((await itemsIn(root)).slice(5)).toMatchObject([repeat]);
  expect((await readStatus(root)).open).toContainEqual(expect.objectContaining(repeat));
  await batchOf({ root }).run([id]);
  expect(await itemsIn(root)).toHaveLength(5);
});

test("a newer format is refused", async () => {
  const root = copyOfFixture();
  writeFileSync(join(root, "batch.json"), '{"format":"harness-kit-batch","formatVersion":2}');
  await expect(batchOf({ root }).run(["a"])).rejects.toMatchObject({ code: "STATE_TOO_NEW" });
  await expect(itemsIn(root)).rejects.toMatchObject({ code: "STATE_TOO_NEW" });
});

test("a damaged item is errored, and spoils no other", async () => {
  const { run, root, outcomes } = batchOf({ concurrency: 1 });
  await run(["a", "b"]);
  appendFileSync(join(outcomes[0].workDir, "events.jsonl"), "edited\n");
  expect(await itemsIn(root)).toMatchObject([{ id: "a", error: { code: "STATE_DAMAGED" } }, { status: "passed" }]);
  expect((await run(["a", "b"], { limits: { maxCostUsd: 1 } })).counts).toEqual({ ...NONE, passed: 1, errored: 1 });
});

test.each(["batch.json", "sprints/plan.txt", "notices.jsonl", "events.jsonl"])(
  "a root with someone else's %s is refused and left as it was",
  async (name) => {
    const root = tempDir();
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), '["mine"]');
    await expect(batchOf({ root }).run(["a"])).rejects.toMatchObject({ code: "STATE_DAMAGED" });
    expect(readdirSync(root)).toHaveLength(1);
    expect(readFileSync(join(root, name), "utf8")).toBe('["mine"]');
  },
);

test("readBatch finds no batch in an empty directory, a missing one, a file or a sprint", async () => {
  const { run, root, outcomes } = batchOf();
  await run(["a"]);
  for (const path of [tempDir(), join(root, "none"), join(root, "batch.json"), outcomes[0].workDir]) {
    await expect(itemsIn(path)).rejects.toMatchObject({ code: "NOT_FOUND" });
  }
});
