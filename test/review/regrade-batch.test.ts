import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check } from "harness-kit";
import { regradeBatch } from "harness-kit/review";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { callBatch, criteria, itemsById } from "./calls.js";

async function outcomesOf(root, options) {
  const outcomes = [];
  for await (const outcome of regradeBatch(root, { concurrency: 1, ...options })) outcomes.push(outcome);
  return outcomes;
}

test("it lists what differs, changes no verdict, and goes on after a stop without judging twice", async () => {
  const root = tempDir();
  await callBatch(root, 5);
  const before = await itemsById(root);
  const stop = new AbortController();
  const seen = [];
  const evaluator = check((output) => seen.push(output) > 0 && (!output.includes("7001") || "Not that order."));
  const grader = ({ id }) => {
    if (id === "call-2") stop.abort(new Error("Stopped"));
    return { evaluator };
  };
  await expect(outcomesOf(root, { grader, signal: stop.signal })).rejects.toThrow("Stopped");
  const outcomes = await outcomesOf(root, { grader });
  expect(new Set(seen).size).toBe(5);
  expect(seen).toHaveLength(5);
  expect(outcomes.map(({ result }) => result)).toEqual(["same", "differs", "same", "same", "differs"]);
  expect(outcomes[1]).toMatchObject({ stored: true, passedBefore: true, review: { passed: false } });
  expect(outcomes[4].changes).toMatchObject([{ criterionId: "amount", before: "fail", status: "pass" }]);
  expect(await itemsById(root)).toEqual(before);

  await outcomesOf(root, { grader: () => ({ evaluator, fingerprint: "stricter" }) });
  expect(seen).toHaveLength(10);
});

test("criteria are compared by their words when a new one has shifted the ids", async () => {
  const root = tempDir();
  await callBatch(root, 1, { isWrong: () => true });
  const shifted = [
    { id: "amount", description: "It is polite" },
    { id: "notice", description: criteria[0].description },
  ];
  const evaluate = async () => shifted.map(({ id }) => ({ criterionId: id, status: "fail" }));
  const [{ changes }] = await outcomesOf(root, { grader: () => ({ criteria: shifted, evaluator: { evaluate } }) });
  expect(changes).toMatchObject([{ criterionId: "amount", before: undefined }]);
});

test("what could not be judged is no verdict and is asked again, and a cap stops new items", async () => {
  const root = tempDir();
  await callBatch(root, 2);
  let status = "error";
  const evaluate = async ({ recordUsage }) => {
    recordUsage({ costUsd: 1 });
    return criteria.map(({ id }) => ({ criterionId: id, status }));
  };
  const options = { grader: () => ({ evaluator: { evaluate }, retry: { retries: 0 } }), maxCostUsd: 1 };
  expect(await outcomesOf(root, options)).toMatchObject([{ result: "errored" }, { result: "over-budget" }]);
  status = "pass";
  expect(await outcomesOf(root, options)).toMatchObject([{ result: "same", stored: false }, { result: "over-budget" }]);
});

test("a kept review in format 1 is read only to finish the regrade that made it", async () => {
  const root = tempDir();
  await callBatch(root, 1);
  let verdict = true;
  const options = { grader: () => ({ evaluator: check(() => verdict) }) };
  const stopEarly = async () => {
    for await (const _first of regradeBatch(root, options)) break;
  };
  await stopEarly();
  const logs = join((await itemsById(root))["call-0"].workDir, "logs");
  const kept = join(logs, readdirSync(logs)[0]);
  const { openFor } = JSON.parse(readFileSync(kept, "utf8"));
  const frozen = JSON.parse(readFileSync(new URL("../fixtures/regrade-1.json", import.meta.url), "utf8"));
  writeFileSync(kept, JSON.stringify({ ...frozen, openFor }));
  expect(await outcomesOf(root, options)).toMatchObject([{ result: "differs", stored: true }]);
  expect(await outcomesOf(root, options)).toMatchObject([{ result: "same", stored: false }]);
  verdict = false;
  expect(await outcomesOf(root, options)).toMatchObject([{ result: "differs", stored: false }]);

  verdict = true;
  for (const unusable of [frozen, { ...frozen, openFor: "another check" }, { ...frozen, openFor, formatVersion: 2 }]) {
    writeFileSync(kept, JSON.stringify(unusable));
    expect(await outcomesOf(root, options)).toMatchObject([{ result: "same", stored: false }]);
  }
});
