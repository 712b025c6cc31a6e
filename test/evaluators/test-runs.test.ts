import { join } from "node:path";
import { command, junit } from "harness-kit/evaluators";
import { describe, expect, test } from "vitest";
import which from "which";
import { prerequisite } from "../support/prerequisite.js";
import { judgeFiles } from "./support.js";

const env = { PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1" };

async function outcomeOf(line: string, files: Record<string, string>, options = {}): Promise<string> {
  const { status, evidence } = await judgeFiles(command(line, { shell: true, env, ...options }), files);
  if (status === "pass") return "pass";
  if (!evidence.includes("exited with code 0.")) return evidence;
  return evidence.includes("But no test ran.") ? "none" : "cut short";
}

const node = (code: string) => ({ "a.test.js": `const { test, describe } = require("node:test");\n${code}` });
const vitest = (code: string) => ({ "a.test.js": code });
const python = (code: string) => ({ "test_a.py": `import os, unittest\n${code}` });
const unit = (body: string) => `class A(unittest.TestCase):\n  def test_a(self): ${body}\n`;
const go = (body: string) => ({
  "go.mod": "module a\n",
  "a.go": "package a\n",
  ...(body && { "a_test.go": `package a\nimport "testing"\nfunc TestA(t *testing.T) { ${body} }\n` }),
});
const rust = (code: string) => ({ "Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"\n', "src/lib.rs": code });
const VITEST = `${join(import.meta.dirname, "../../node_modules/.bin/vitest")} run --globals --passWithNoTests`;
const EXITS_LATE = 'test("a", () => {});\ntest("b", () => new Promise(() => setTimeout(process.exit, 200, 0)));';
const SKIPPED_CLASS = `class B(unittest.TestCase):
  @classmethod
  def setUpClass(cls): raise unittest.SkipTest()
  def test_b(self): pass\n`;

const RUNS: Record<string, [line: string, files: Record<string, string>, outcome: string][]> = {
  node: [
    ...["node --test", "node --test --test-reporter=spec"].flatMap((line) => [
      [line, node('test("a", () => {});'), "pass"],
      [line, node('describe("a.test.js", () => { test("a", () => {}); });'), "pass"],
      [line, { "a.test.js": 'require("assert").ok(true);' }, "pass"],
      [line, {}, "none"],
      [line, { "a.test.js": "// Nothing yet" }, "none"],
      [line, node('describe("a", () => {});\ntest.skip("b", () => {});\ntest.todo("c");'), "none"],
      [line, node('process.exit(0);\ntest("a", () => {});'), "cut short"],
      [line, node(EXITS_LATE), "cut short"],
    ]),
    ["node a.test.js", node(EXITS_LATE), "cut short"],
    [VITEST, vitest('test("a", () => {});'), "pass"],
    [VITEST, {}, "none"],
    [VITEST, vitest('test.skip("a", () => {});'), "none"],
  ],
  pytest: [
    ["pytest", python(unit("pass")), "pass"],
    ["pytest -qq", python(unit("pass")), "pass"],
    ["pytest", python(unit("self.skipTest('')")), "none"],
    ["pytest -qq", python(unit("self.skipTest('')")), "none"],
    ["pytest -q || true", {}, "none"],
    ["pytest -q", python(unit("os._exit(0)")), "cut short"],
    ["pytest -q", python("import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)"), "cut short"],
  ],
  python3: [
    ["python3 -m unittest", python(unit("pass") + SKIPPED_CLASS), "pass"],
    ["python3 -m unittest || true", {}, "none"],
    ["python3 -m unittest || true", python(unit("self.skipTest('')")), "none"],
    ["python3 -m unittest", python(unit("os._exit(0)")), "cut short"],
  ],
  go: [
    ["go test ./...", go("t.Log()"), "pass"],
    ["go test -json ./...", go("t.Log()"), "pass"],
    ["go test ./...", go(""), "none"],
    ["go test -run Other ./...", go("t.Log()"), "none"],
    ["go test -v ./...", go("t.Skip()"), "none"],
    ["go test -json ./...", go("t.Skip()"), "none"],
  ],
  cargo: [
    ["cargo test --offline", rust("#[test] fn a() {}"), "pass"],
    ["cargo test --offline", rust("#[test] #[ignore] fn a() {}"), "none"],
    ["cargo test --offline", rust("#[test] fn a() { std::process::exit(0) }"), "cut short"],
  ],
};

for (const [program, runs] of Object.entries(RUNS)) {
  const isThere = prerequisite(program, which.sync(program, { nothrow: true }) !== null, `Install ${program}.`);
  describe.runIf(isThere && process.platform !== "win32")(`a test run with ${program}`, () => {
    test.each(runs)("%s on %j: %s", async (line, files, outcome) => {
      expect(await outcomeOf(line, files)).toBe(outcome);
    });
    if (program !== "pytest") return;
    test("a report that was written after an early exit does not pass", async () => {
      const files = python("import pytest\ndef test_a(): pass\ndef test_b(): pytest.exit('', 0)");
      expect((await judgeFiles(junit("pytest", ["--junitxml=junit.xml"], { env }), files)).status).toBe("fail");
    });
  });
}

describe.skipIf(process.platform === "win32")("a log", () => {
  test.each([
    ["Tests:       2 skipped, 2 total", "Tests:       1 skipped, 1 passed, 2 total"],
    ["No tests found, exiting with code 0", "Tests:       1 passed, 1 total"],
    ["web:test:   0 passing (1ms)", "api:test:   3 passing (1ms)"],
    ["[INFO] No tests to run.", "[INFO] Tests run: 1, Failures: 0, Errors: 0, Skipped: 0"],
    ["[INFO] Tests run: 0, Failures: 0, Errors: 0, Skipped: 0", "Tests run: 2, Failures: 0, Errors: 0, Skipped: 1"],
    ["No tests were found!!!", "100% tests passed, 0 tests failed out of 1"],
    ["2 examples, 0 failures, 2 pending", "2 examples, 0 failures, 1 pending"],
    ["No tests executed!", "OK (1 test, 1 assertion)"],
  ])("that says %j fails, unless it also says %j", async (none, some) => {
    expect(await outcomeOf("cat log", { log: none })).toBe("none");
    expect(await outcomeOf("cat log", { log: none }, { allowNoTests: true })).toBe("pass");
    const long = `${none}\n${"noise\n".repeat(100)}${some}\n${"noise\n".repeat(100)}`;
    expect(await outcomeOf("cat log", { log: long }, { maxOutputBytes: 100 })).toBe("pass");
  });

  test("of a program that is no test runner decides nothing", async () => {
    expect(await outcomeOf("cat log", { log: "running 3 tests\n0 errors in 1.2s\n  0 failed\n✔ a.js" })).toBe("pass");
  });
});
