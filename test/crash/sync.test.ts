// No test can cut the power, so these hold each sync of a journal back, and see what goes ahead without it.
import { fdatasync, readFileSync } from "node:fs";
import { join } from "node:path";
import { runSprint } from "harness-kit";
import { expect, test, vi } from "vitest";
import { drafts, sprint, verdicts } from "../core/helpers.js";
import { project, repository } from "../project/support.js";

vi.mock("node:fs", async (original) => {
  const fs = await original<typeof import("node:fs")>();
  return { ...fs, fdatasync: vi.fn(fs.fdatasync) };
});

/** Returns a function that gives the type of the last event that would survive a power cut. */
async function watchSyncs(journal: string) {
  const { fstatSync, statSync } = await vi.importActual<typeof import("node:fs")>("node:fs");
  let syncedBytes = 0;
  vi.mocked(fdatasync).mockImplementation((descriptor, done) => {
    const { ino, size } = fstatSync(descriptor);
    const isOurs = ino === statSync(journal).ino;
    const finish = () => {
      if (isOurs) syncedBytes = Math.max(syncedBytes, size);
      done(null);
    };
    setTimeout(finish, isOurs ? 60 : 0);
  });
  return () =>
    readFileSync(journal)
      .subarray(0, syncedBytes)
      .toString()
      .match(/(?<="type":")[^"]+/g)
      ?.at(-1);
}

test("a sprint goes on from no step or checkpoint, and returns nothing, that is not on the disk", async () => {
  const options = sprint();
  const lastDurable = await watchSyncs(join(options.workDir, "events.jsonl"));
  const seen = [];
  const generator = drafts(async ({ checkpoint }) => {
    seen.push(lastDurable());
    await checkpoint({ completed: ["Half"] });
    seen.push(lastDurable());
  });
  const judge = verdicts({ a: "fail" }, { a: "pass" });
  const evaluate = (submission) => seen.push(lastDurable()) && judge.evaluate(submission);
  await runSprint({ ...options, generator, evaluator: { evaluate } });
  const attempt = ["checkpoint", "generation-finished"];
  expect([...seen, lastDurable()]).toEqual([
    "sprint-started",
    ...attempt,
    "review-finished",
    ...attempt,
    "sprint-ended",
  ]);
});

test("nor does a project", async () => {
  const dir = repository(["a"]);
  const lastDurable = await watchSyncs(join(dir, ".git/harness-kit/events.jsonl"));
  const seen = [];
  await project(dir).run({ onEvent: ({ type }) => /^sprint-(started|ended)$/.test(type) && seen.push(lastDurable()) });
  expect([...seen, lastDurable()]).toEqual([
    "sprint-started",
    "sprint-ended",
    "sprint-started",
    "sprint-ended",
    "run-ended",
  ]);
});
