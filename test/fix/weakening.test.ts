import { readBugReport } from "harness-kit/project";
import { describe, expect, test } from "vitest";
import { TestChanges } from "../../src/workspace/protect/test-changes.js";

const entry = (text?: string) => (text === undefined ? text : { bytes: Buffer.from(text), mode: 0o644, isLink: false });
const changesOf = (...edits: [string, string | undefined, string | undefined][]) =>
  new TestChanges(
    edits.map(([path, before, now]) => ({ path, before: entry(before), now: entry(now) })),
    () => false,
  );

const OLD = {
  "a.test.js":
    'import { f } from "./a";\n\ntest("one", () => {\n  const cases = [1, 2];\n  expect(f(cases)).toBe(3);\n});\n',
  "test_a.py":
    "from a import f\n\n@mark.parametrize('n', [\n    1,\n    2,\n])\ndef test_one(n):\n    assert f(n) == 3\n",
  "test_b.py":
    "@mark.parametrize('n, expected', [\n    (1, 3),\n])\ndef test_one(n, expected):\n    assert f(n) == expected\n",
  "b_test.go":
    "func TestOne(t *testing.T) {\n\tcases := []row{\n\t\t{\n\t\t\tn: 1,\n\t\t\texpected: 3,\n\t\t},\n\t}\n\trun(t, cases)\n}\n",
  "a_test.go":
    'package a\n\nimport (\n\t"testing"\n)\n\nfunc TestOne(t *testing.T) {\n\tif F() != 3 {\n\t\tt.Fatal("no")\n\t}\n}\n',
  "src/lib.rs":
    'fn f() { 1 }\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() {\n        assert_eq!(f(), "}");\n    }\n}\n',
};

test.each([
  ["a.test.js", "{ f }", "{ g, f }", "none"],
  ["a.test.js", "(f(cases)).toBe(3);", "(\n    f(cases),\n  ).toBe(3) // Three", "none"],
  ["a.test.js", '"one"', "'uno'", "none"],
  ["a.test.js", "[1, 2]", "[1, 2, 0]", "none"],
  ["a.test.js", "});\n", '});\ntest.skip("later", () => {\n  return;\n});\n', "none"],
  ["a.test.js", "[1, 2]", "[1]", "changed"],
  ["a.test.js", "toBe(3)", "toBeTruthy()", "changed"],
  ["a.test.js", "  expect", "  // expect", "gutted"],
  ["a.test.js", "  expect", "  return;\n  expect", "gutted"],
  ["a.test.js", "test(", "test.skip(", "gutted"],
  ["a.test.js", "test(", 'test("new", () => {\n  try {\n    f();\n  } catch {}\n  return g();\n});\ntest(', "none"],
  ["a.test.js", "  expect", "  try {\n    f();\n  } catch {}\n  expect", "none"],
  ["a.test.js", "  expect(f(cases)).toBe(3);", "  try {\n  expect(f(cases)).toBe(3);\n} catch {}", "gutted"],
  ["a.test.js", "  expect", "  0 && expect", "changed"],
  ["a.test.js", "(f(cases))", "(f(cases, 1))", "changed"],
  ["test_b.py", "(1, 3),", "(1, 3),\n    (2, 3),", "none"],
  ["test_b.py", "== expected", "== expected or n", "changed"],
  ["b_test.go", "\t\t},\n", "\t\t},\n\t\t{\n\t\t\tn: 2,\n\t\t\texpected: 5,\n\t\t},\n", "none"],
  ["b_test.go", "\t\t{\n", "\t\t{\n\t\t\tn: 2,\n\t\t\texpected: 5,\n\t\t},\n\t\t{\n", "none"],
  ["b_test.go", "expected: 3", "expected: 4", "changed"],
  ["a_test.go", "!= 3", "!= 3 && never", "changed"],
  ["src/lib.rs", "    #[test]", "    #[cfg(unix)]\n    #[test]\n    fn zero() { f(); }\n    #[test]", "none"],
  ["test_a.py", "    2,\n", "    2,\n    4,\n", "none"],
  ["test_a.py", "== 3\n", "== 3\n\n@mark.skipif(old)\ndef test_two():\n    return\n", "none"],
  ["test_a.py", "== 3", "== 3 or True", "changed"],
  ["test_a.py", "def test_one", "def one", "changed"],
  ["test_a.py", "def test", "@mark.skip\ndef test", "gutted"],
  ["a_test.go", '"testing"', '"fmt"\n\t"testing"', "none"],
  ["a_test.go", "!= 3", "!= 4", "changed"],
  ["a_test.go", "\tif F", "\tt.Skip()\n\tif F", "gutted"],
  ["src/lib.rs", "{ 1 }", "{ 2 }", "none"],
  ["src/lib.rs", "    #[test]", "    #[test]\n    fn zero() { assert!(true); }\n    #[test]", "none"],
  ["src/lib.rs", "    fn one", "    #[ignore]\n    fn one", "gutted"],
  ["src/lib.rs", "#[cfg(test)]", "#[cfg(any())]\n#[cfg(test)]", "gutted"],
])("in %s, %j to %j weakens: %s", (path, from, to, kind) => {
  const { weakenings } = changesOf([path, OLD[path], OLD[path].replace(from, to)]);
  expect(weakenings[0]?.kind ?? "none").toBe(kind);
});

test("a deleted test file is gutted, and one that has moved is not", () => {
  const text = OLD["a.test.js"];
  expect(changesOf(["a.test.js", text, undefined]).weakenings).toMatchObject([{ kind: "gutted" }]);
  expect(changesOf(["a.test.js", text, undefined], ["b.test.js", undefined, text]).weakenings).toEqual([]);
});

test("a Rust file is split into its code and its tests", () => {
  const before = OLD["src/lib.rs"];
  const { oldTests, oldCode } = changesOf([
    "src/lib.rs",
    before,
    before.replace("{ 1 }", "{ 2 }").replace("one", "two"),
  ]);
  expect(String(oldTests.get("src/lib.rs")?.bytes)).toBe(before.replace("{ 1 }", "{ 2 }"));
  expect(String(oldCode.get("src/lib.rs")?.bytes)).toBe(before.replace("one", "two"));
});

describe("readBugReport", () => {
  const FORM =
    "### Checklist\n\n- [x] I searched for it\n\n### What happened?\n\n<!-- Be brief -->\nSums are wrong. Often.\n\n" +
    "### Steps to reproduce\n\n1. Call sum(1, 2)\n2. See -1\n\n### Expected behavior\n\nIt gives 3.\n\n### Logs\n\n_No response_\n";

  test.each([
    ["a form", FORM],
    ["a form saved on Windows", `\ufeff${FORM.replaceAll("\n", "\r\n")}`],
    [
      "bold labels",
      "**Describe the bug**\nSums are wrong.\n\n**To Reproduce**\n1. See -1\n\n**Expected behavior**\nIt gives 3.",
    ],
    ["plain labels", "Sums are wrong.\n\nSteps:\n- See -1\n\nExpected: It gives 3.\nActual: -1"],
  ])("%s has one criterion, with the expected behaviour", (_, text) => {
    const { objective, criteria } = readBugReport(text)?.contract ?? {};
    expect(objective).toMatch(/^Sums are wrong\.\n.*See -1/s);
    expect(objective).not.toMatch(/searched|brief|No response/);
    expect(criteria).toEqual([
      { id: "objective", description: expect.stringContaining("expected behaviour: It gives 3.\n") },
    ]);
  });

  test("prose is a report, and a task with criteria is not", () => {
    expect(readBugReport("sum(1, 2) is -1 for me.\nThanks!")?.contract.criteria).toHaveLength(1);
    expect(readBugReport("# Sums\n\n## Acceptance criteria\n- They add up")).toBeUndefined();
    expect(readBugReport("Make sums right.\n\n- They add up\n- They are fast")).toBeUndefined();
  });
});
