import { expect, test } from "vitest";
import { TestResults } from "../../src/evaluators/test-runs/results.js";
import { decideChecks } from "../../src/jobs/fix/proof/prove.js";
import { TestChanges } from "../../src/workspace/protect/test-changes.js";

function resultsIn(log: string) {
  const results = new TestResults();
  for (const line of log.split("\n")) results.add(line);
  return results.found;
}

/** The verdict on one edit, where every run of the check prints `log` and passes. */
async function verdictOn(path: string, before: string, now: string, log: string) {
  const entry = (text: string) => ({ bytes: Buffer.from(text), mode: 0o644, isLink: false });
  const tests = new TestChanges([{ path, before: entry(before), now: entry(now) }], () => false);
  const verdict = { status: "pass" as const };
  const runs = [{ verdict, isGreen: true, isWhole: false, evidence: "", results: resultsIn(log) }];
  const change = { objective: "", lines: ["check"], needsProof: false, tests, before: runs, now: runs };
  return (await decideChecks({ ...change, runWith: async () => runs })).verdicts[0];
}

test("an assertion of tape's is named after its test", () => {
  const log = "TAP version 13\n# sums\nok 1 should be equal\n# products\nnot ok 2 should be equal\n";
  expect(resultsIn(log)).toEqual([
    { name: "sums > should be equal", status: "passed" },
    { name: "products > should be equal", status: "failed" },
  ]);
});

test.each([
  ["src/lib.rs", "/// ```\n/// assert_eq!(f(), 3);\n/// ```\npub fn f() {}\n", "test src/lib.rs - f (line 1) ... ok"],
  ["src/a.py", 'def f():\n    """\n    >>> f()\n    3\n    """\n', "src/a.py::a.f PASSED"],
])("a changed example in %s waits for a person, if the check runs it", async (path, text, log) => {
  expect(await verdictOn(path, text, text.replace("3", "4"), log)).toMatchObject({
    askPerson: true,
    evidence: expect.stringMatching(/\n- .*3.*\n\+ .*4/s),
  });
  expect(await verdictOn(path, text, text.replace("3", "4"), "test other ... ok")).toMatchObject({ status: "pass" });
  expect(await verdictOn(path, text, text + text.replace("3", "4"), log)).toMatchObject({ status: "pass" });
});

test("a Python variable named expect is no tampering", async () => {
  const old = "def test_a():\n    assert f()\n";
  const now = `${old}def test_b():\n    expect = {}\n    expect["a"] = 1\n    assert g() == expect\n`;
  expect(await verdictOn("test_a.py", old, now, "test_a.py::test_a PASSED")).toMatchObject({ status: "pass" });
});
