import { existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { junit, readJUnit } from "harness-kit/evaluators";
import { describe, expect, test } from "vitest";
import { posix } from "../process/support.js";
import { outsideData } from "../support/outside-data.js";
import { dirWith, judge, judgeFiles } from "./support.js";

const suite = (...cases: string[]) => `<testsuite name="s" tests="99" failures="0">${cases.join("")}</testsuite>`;
const PASSING = '<testcase name="adds"/>';
const SKIPPED = '<testcase name="later"><skipped/></testcase>';
const FAILING =
  '<testcase classname="math" name="divides"><failure message="expected 2, got 3">at math.js:7</failure></testcase>';
const read = (xml: string | Uint8Array) => readJUnit(join(dirWith({ "r.xml": xml }), "r.xml"));

describe("readJUnit", () => {
  const { dir, present } = outsideData("junit");

  test.runIf(present)("counts the cases in reports from real runners", async () => {
    const expected = JSON.parse(readFileSync(join(dir, "expected.json"), "utf8"));
    expect(expected.length).toBeGreaterThan(0);
    for (const { file, total, passed, failed, errored, skipped } of expected) {
      expect(await readJUnit(join(dir, file)), file).toMatchObject({ total, passed, failed, errored, skipped });
    }
  });

  test("reads nested suites, a BOM, blank lines and colour codes", async () => {
    const coloured = '<testcase name="c" time="0.25"><error>\u001b[31mred&#27;[0m\u0000&#x8;</error></testcase>';
    const report = await read(
      `\ufeff\r\n<?xml version="1.0"?><testsuites>${PASSING}${suite(suite(coloured))}</testsuites>`,
    );
    expect(report.cases).toEqual([
      { name: "adds", status: "passed" },
      { name: "c", suite: "s", status: "errored", message: "red", details: "red", durationMs: 250 },
    ]);
  });

  test("reads what lies across the pieces of a large file, a very long attribute included", async () => {
    const [message, line] = ["é".repeat(100_000), "é &amp; &made-up; \u001b[31mx\r\n"];
    const { cases } = await read(
      suite(`<testcase><failure message="${message}">${line.repeat(9000)}</failure></testcase>`),
    );
    expect(cases).toMatchObject([{ message, details: "é & &made-up; x\n".repeat(9000).trim() }]);
  });

  test("takes a result that is given as an attribute", async () => {
    const cases = ["run", "notrun", "disabled", "fail"].map((status) => `<testcase name="a" status="${status}"/>`);
    expect(await read(suite(...cases))).toMatchObject({ passed: 1, skipped: 2, failed: 1 });
  });

  test("refuses what is not a whole JUnit report", async () => {
    for (const xml of ["", suite(PASSING).slice(0, -5), "<html/>", Buffer.from(`\ufeff${suite()}`, "utf16le")]) {
      await expect(read(xml)).rejects.toMatchObject({ code: "INVALID_FILE" });
    }
    await expect(readJUnit(join(dirWith(), "r.xml"))).rejects.toMatchObject({ code: "NOT_FOUND" });
  });
});

describe.runIf(posix)("junit", () => {
  const run = (xml: string, { exitCode = 0, ...options } = {}) =>
    judgeFiles(junit(`cp made.txt junit.xml; exit ${exitCode}`, { shell: true, ...options }), { "made.txt": xml });

  test("passes when tests ran and none failed", async () => {
    expect(await run(suite(PASSING, SKIPPED))).toMatchObject({
      status: "pass",
      evidence: "2 tests: 1 passed, 0 failed, 0 errored, 1 skipped.",
    });
  });

  test("turns each failing test into something to fix, whatever the exit code", async () => {
    const item = await run(suite(PASSING, FAILING));
    expect(item).toMatchObject({ status: "fail", score: 0.5 });
    expect(item.evidence).toContain("math > divides failed:\nexpected 2, got 3\nat math.js:7");
    expect(item.fix).toContain("- math > divides: expected 2, got 3");
  });

  test("keeps the review short when very many fail", async () => {
    const item = await run(suite(FAILING.repeat(300)));
    expect(item.fix).toMatch(/and 250 more$/);
    expect(item.attachments).toHaveLength(1);
  });

  test.each([
    ["no tests", suite(), {}, "fail"],
    ["only skipped tests", suite(SKIPPED), {}, "fail"],
    ["too few tests", suite(PASSING), { minTests: 2 }, "fail"],
    ["a non-zero exit", suite(PASSING), { exitCode: 1 }, "fail"],
    ["an error outside any test", suite(PASSING, '<error message="setup"/>'), {}, "fail"],
    ["failures that only a header counts", `<testsuite failures="2">${PASSING}</testsuite>`, {}, "fail"],
    ["errors that only the top counts", `<testsuites errors="1">${suite(PASSING)}</testsuites>`, {}, "fail"],
    [
      "the blank case of a pytest that exited",
      `<testsuite name="pytest">${PASSING}<testcase/></testsuite>`,
      {},
      "fail",
    ],
    ["a report cut off by a crash", "<testsuite>", { exitCode: 1 }, "fail"],
    ["a report that cannot be read", "<testsuite>", {}, "error"],
  ])("does not pass with %s", async (_title, xml, options, status) => {
    expect((await run(xml, options)).status).toBe(status);
  });

  test("a report left from before never passes, even if the command touches it", async () => {
    const files = { "junit.xml": suite(PASSING), "out/old.xml": suite(PASSING) };
    expect(await judgeFiles(junit("true"), files)).toMatchObject({
      status: "fail",
      evidence: expect.stringContaining("no report"),
    });
    expect((await judgeFiles(junit("true", { report: "out" }), files)).status).toBe("fail");
    expect((await judgeFiles(junit("touch", ["junit.xml"]), files)).status).not.toBe("pass");
  });

  test("adds up a directory of reports, and leaves other XML alone", async () => {
    const outputDir = dirWith({ a: suite(PASSING), b: suite(FAILING), "pom.xml": "<project/>" });
    const item = await judge(junit("cp a a.xml; cp b b.xml", { shell: true, report: "." }), "", { outputDir });
    expect(item.evidence).toContain("2 tests: 1 passed, 1 failed");
    expect(existsSync(join(outputDir, "pom.xml"))).toBe(true);
  });

  test("makes the report's directory, and neither reads nor removes a report behind a link", async () => {
    const [outputDir, outside] = [dirWith({ a: suite(PASSING) }), dirWith({ "r.xml": suite(PASSING) })];
    symlinkSync(outside, join(outputDir, "link"));
    expect((await judge(junit("cp", ["a", "x/y/r.xml"], { report: "x/y/r.xml" }), "", { outputDir })).status).toBe(
      "pass",
    );
    expect((await judge(junit("true", { report: "link/r.xml" }), "", { outputDir })).status).toBe("fail");
    expect(existsSync(join(outside, "r.xml"))).toBe(true);
  });

  test("a file or a suite in which node --test ran no test is not a passing test", async () => {
    const args = ["--test", "--test-reporter=junit", "--test-reporter-destination=junit.xml"];
    const files = {
      "a.test.mjs": 'import { describe, test } from "node:test"; describe("empty", () => {}); test("real", () => {});',
      "b.test.mjs": "process.exit(0);",
    };
    expect(await judgeFiles(junit(process.execPath, args, { minTests: 2 }), files)).toMatchObject({
      status: "fail",
      evidence: expect.stringContaining("Not counted: 2 of the passes"),
    });
  });

  test("a header that counts a flaky test's first try does not fail the run", async () => {
    const xml = '<testsuite failures="1"><testcase name="a"><flakyFailure/></testcase></testsuite>';
    expect((await run(xml)).status).toBe("pass");
  });

  const IMPORT = 'import { describe, test } from "node:test";\n';
  const EXITS = "() => new Promise(() => setTimeout(process.exit, 100, 0))";
  test.each([
    ["before its tests", `await import("../app.mjs");\ntest("x", () => {});`, /b.test.mjs declares tests, and none/],
    [
      "between two tests",
      `test("x", () => {});\ntest("y", ${EXITS});`,
      /b.test.mjs (stopped before its test "y"|declares)/,
    ],
    ["inside a suite", `describe("s", () => { test("x", () => {}); test("y", ${EXITS}); });`, /middle of s|declares/],
  ])("a file that exits %s fails the run, though other files pass", async (_, source, evidence) => {
    const files = {
      "app.mjs": "process.exit(0);",
      "test/a.test.mjs": `${IMPORT}test("real", () => {});`,
      "test/b.test.mjs": IMPORT + source,
    };
    const args = ["--test", "--test-reporter=junit", "--test-reporter-destination=junit.xml"];
    const item = await judgeFiles(junit(process.execPath, args), files);
    expect([item.status, item.evidence]).toEqual(["fail", expect.stringMatching(evidence)]);
  });

  test("support files, quoted code and files that were not run are no sign of an early exit", async () => {
    const files = {
      "test/a.test.mjs": `${IMPORT}test('says "hi" & <b>', () => {});\n/*\ntest("off", () => {});\n*/`,
      "test/shared.mjs": `${IMPORT}export const behaves = (name) => test(name, () => {});`,
      "test/setup.mjs": '// test("later")\n/a/.test("it(");',
      "slow/a.test.mjs": `${IMPORT}test('says "hi" & <b>', () => {});\ntest("slowly", () => {});`,
    };
    const line = `"${process.execPath}" --test --test-reporter=junit --test-reporter-destination=junit.xml test/*.mjs`;
    expect(await judgeFiles(junit(line, { shell: true }), files)).toMatchObject({ status: "pass" });
  });

  test("a runner that is not installed is an error", async () => {
    expect((await judgeFiles(junit("no-such-runner"))).status).toBe("error");
  });
});
