import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { check, route } from "harness-kit";
import { file, jsonSchema, text } from "harness-kit/evaluators";
import { expect, test } from "vitest";
import { dirWith, judge, judgeFiles } from "./support.js";

const anything = check(() => true);

test.each([false, true])("judges the value in a .json file, with parse: %s", async (parse) => {
  const evaluator = file("data/a.json", jsonSchema({ type: "object", required: ["n"] }, { parse }));
  expect((await judgeFiles(evaluator, { "data/a.json": '\ufeff{"n":1}\r\n' })).status).toBe("pass");
  expect((await judgeFiles(evaluator, { "data/a.json": "{}" })).evidence).toMatch(/^In data\/a.json:\nn: expected/);
  expect((await judgeFiles(evaluator, { "data/a.json": JSON.stringify('{"n":1}') })).status).toBe("fail");
});

test("gives any other file as text, or as the caller's parser reads it", async () => {
  expect((await judgeFiles(file("a.md", text({ headings: ["Hi"] })), { "a.md": "# Hi" })).status).toBe("pass");
  const isTwo = file(
    "n.txt",
    check((n) => n === 2n),
    { as: BigInt },
  );
  expect((await judgeFiles(isTwo, { "n.txt": "2" })).status).toBe("pass");
  expect(await judgeFiles(isTwo, { "n.txt": "two" })).toMatchObject({
    status: "fail",
    evidence: expect.stringContaining("cannot be parsed"),
  });
});

test.each([
  [{}, "a.json is missing"],
  [{ "a.json/b": "" }, "is not a file"],
  [{ "a.json": "{" }, "not valid JSON"],
  [{ "a.json": "" }, "it is empty"],
  [{ "a.json": Buffer.from([0xff, 0xfe, 0x31, 0]) }, "not UTF-8"],
  [{ "a.json": Buffer.from("12", "utf16le") }, "not UTF-8"],
  [{ "a.json": "123456" }, "has 6 bytes"],
])("fails a file that cannot be used: %#", async (files, evidence) => {
  expect(await judgeFiles(file("a.json", anything, { maxBytes: 5 }), files)).toMatchObject({
    status: "fail",
    evidence: expect.stringContaining(evidence),
    fix: expect.any(String),
  });
});

test("follows a link inside outputDir, and none that leads out", async () => {
  const [outputDir, outside] = [dirWith({ "real.txt": "a" }), dirWith({ "a.txt": "a" })];
  symlinkSync(join(outputDir, "real.txt"), join(outputDir, "in.txt"));
  symlinkSync(join(outside, "a.txt"), join(outputDir, "out.txt"));
  symlinkSync(outside, join(outputDir, "folder"));
  const statusOf = async (path) => (await judge(file(path, anything), "", { outputDir })).status;
  expect(await Promise.all(["in.txt", "out.txt", "folder/a.txt"].map(statusOf))).toEqual(["pass", "fail", "fail"]);
  expect(() => file("a/../../b", anything)).toThrow("stays inside outputDir");
});

test("forwards what its evaluator covers, and its fingerprint", () => {
  const { covers } = file("a", route({ one: anything }));
  expect(["one", "two"].map((id) => covers?.({ id, description: "" }))).toEqual([true, false]);
  expect(file("a", jsonSchema(true)).fingerprint).not.toBe(file("a", jsonSchema(false)).fingerprint);
});
