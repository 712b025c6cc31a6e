import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { check, route } from "harness-kit";
import { calibrate, JudgeRegressed, saveBaseline } from "harness-kit/testing";
import { expect, test, vi } from "vitest";
import { tempDir } from "../support/temp.js";
import { criteria } from "./support.js";

// Written by the first release, for these cases and passing("a", "c"). Never edit it.
const frozen = fileURLToPath(new URL("../fixtures/baseline-v1.json", import.meta.url));
const cases = [
  { output: "a", expected: { ok: "pass" } },
  { output: "b", expected: { ok: "pass" } },
  { output: "c", expected: { ok: "fail" } },
  { output: "d", expected: { ok: "fail" }, files: { "notes.txt": "d" } },
];
const passing = (...outputs) => check((output) => outputs.includes(output));
const against = (judge, options = {}) => calibrate(judge, { criteria, cases, baseline: frozen, ...options });

test("writes format version 1 as it was frozen", async () => {
  const path = join(tempDir(), "new", "baseline.json");
  await saveBaseline(path, await calibrate(passing("a", "c"), { criteria, cases }));
  expect(readFileSync(path, "utf8")).toBe(readFileSync(frozen, "utf8"));
});

test("passes the same judge and a better one, whatever the cases' order or the criteria's wording", async () => {
  await against(passing("a", "c"), { cases: cases.toReversed(), criteria: [{ id: "ok", description: "Reworded." }] });
  expect((await against(passing("a", "b"))).overall.accuracy).toBe(1);
});

test("throws when the judge grows lenient, even at the same accuracy, unless that is within the tolerance", async () => {
  const error = await against(check(() => true)).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(JudgeRegressed);
  expect(error.message).toContain('On "ok", the false-pass rate rose from 50% to 100%.');
  expect(error.calibration.overall.accuracy).toBe(0.5);
  await against(
    check(() => true),
    { tolerance: 0.5 },
  );
});

test("throws when a false pass turns into an error, and when accuracy falls", async () => {
  await expect(against(check((output) => (output === "c" ? null : output === "a")))).rejects.toThrow(/error rate rose/);
  await expect(against(passing("c"))).rejects.toThrow(/accuracy fell from 50% to 25%/);
});

test("a gain on one criterion does not hide leniency on another", async () => {
  const options = {
    criteria: [...criteria, { id: "safe", description: "It is safe." }],
    cases: [{ output: "a", expected: { ok: "fail", safe: "fail" } }],
  };
  const baseline = join(tempDir(), "baseline.json");
  await saveBaseline(baseline, await calibrate(route({ ok: passing("a"), safe: passing() }), options));
  await expect(calibrate(route({ ok: passing(), safe: passing("a") }), { ...options, baseline })).rejects.toThrow(
    /On "safe", the false-pass rate rose/,
  );
});

const stored = () => JSON.parse(readFileSync(frozen, "utf8"));
const withLast = (change) => ({ cases: cases.with(3, { ...cases[3], ...change }) });

test.each([
  ["is missing", "NOT_FOUND", () => undefined, {}],
  ["is cut off", "STATE_DAMAGED", () => "{", {}],
  ["lacks a figure", "STATE_DAMAGED", () => JSON.stringify({ ...stored(), overall: {} }), {}],
  ["is newer", "STATE_TOO_NEW", () => JSON.stringify({ ...stored(), formatVersion: 2 }), {}],
  ["has one more case", "INPUT_CHANGED", () => JSON.stringify(stored()), { cases: cases.slice(1) }],
  ["has another label", "INPUT_CHANGED", () => JSON.stringify(stored()), withLast({ expected: { ok: "pass" } })],
  ["has other files", "INPUT_CHANGED", () => JSON.stringify(stored()), withLast({ files: { "notes.txt": "e" } })],
])("a baseline that %s is %s, before anything is judged", async (_, code, text, options) => {
  const baseline = join(tempDir(), "baseline.json");
  if (text()) writeFileSync(baseline, text());
  const evaluate = vi.fn();
  await expect(against({ evaluate }, { baseline, ...options })).rejects.toMatchObject({ code });
  expect(evaluate).not.toHaveBeenCalled();
});

test("saves neither over another file nor from a judge that only erred", async () => {
  const path = join(tempDir(), "cases.json");
  const broken = await calibrate({ evaluate: async () => [] }, { criteria, cases });
  await expect(saveBaseline(path, broken)).rejects.toThrow(/every verdict was an error/);
  writeFileSync(path, "[]");
  await expect(saveBaseline(path, await calibrate(passing(), { criteria, cases }))).rejects.toThrow(/not a baseline/);
  expect(readFileSync(path, "utf8")).toBe("[]");
});
