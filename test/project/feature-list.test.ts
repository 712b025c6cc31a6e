import { readFileSync } from "node:fs";
import { join } from "node:path";
import { readFeatureList } from "harness-kit/project";
import { describe, expect, test } from "vitest";
import { FeatureList } from "../../src/tasks/feature-list.js";
import { outsideData } from "../support/outside-data.js";
import { tempDir } from "../support/temp.js";
import { LIST, listOf, project, read, repository, write } from "./support.js";

function readText(text: unknown) {
  const dir = tempDir();
  write(dir, LIST, typeof text === "string" ? text : JSON.stringify(text, null, 2));
  return readFeatureList(join(dir, LIST));
}

function flipped(text: string) {
  const list = new FeatureList(LIST, text);
  for (const feature of list.features) list.setPasses(feature, !feature.passes);
  return list.text;
}

const real = outsideData("feature-lists");
describe.skipIf(!real.present)("real lists", () => {
  const cases = real.present ? JSON.parse(read(real.dir, "expected.json")) : [];
  test.each<{ file: string; expect: string; total: number; passing: number }>(cases)("reads $file", async (wanted) => {
    const path = join(real.dir, wanted.file);
    if (wanted.expect === "error") return expect(readFeatureList(path)).rejects.toMatchObject({ code: "INVALID_FILE" });
    const { features } = await readFeatureList(path);
    expect(new Set(features.map(({ id }) => id)).size).toBe(wanted.total);
    expect(features.filter(({ passes }) => passes)).toHaveLength(wanted.passing);

    const text = readFileSync(path, "utf8");
    const withoutStatus = (whole: string) => whole.replace(/"(passes|status)": ("\w+"|true|false)/g, "");
    expect(withoutStatus(flipped(text))).toBe(withoutStatus(text));
    expect((await readText(flipped(text))).features).toEqual(features.map((one) => ({ ...one, passes: !one.passes })));
  });
});

test("gives unique ids where they are missing or repeated, and follows dependencies by id, position or name", async () => {
  const { features } = await readText([
    { description: "Same" },
    { id: 1, description: "Same", depends_on: "Login" },
    {
      id: 1,
      name: "Login",
      Status: "In Progress",
      priority: "High",
      "Acceptance Criteria": [{ when: "x", expect: "y" }],
    },
    { title: "Out", description: "Log out", dependencies: [1, "Login"], status: "DONE", priority: "P2" },
  ]);
  expect(features).toEqual([
    { id: "1-1", description: "Same", steps: [], passes: false, dependsOn: [] },
    { id: "1", description: "Same", steps: [], passes: false, dependsOn: ["1-3"] },
    { id: "1-3", description: "Login", steps: ["when: x; expect: y"], passes: false, priority: 1, dependsOn: [] },
    { id: "4", title: "Out", description: "Log out", steps: [], passes: true, priority: 2, dependsOn: ["1", "1-3"] },
  ]);
});

test("reads and writes a list with a byte-order mark, Windows line ends and any script", async () => {
  const plain = listOf([{ name: "a", description: "登录 🔑 تسجيل" }, "b"]);
  const saved = `\ufeff${plain.replaceAll("\n", "\r\n")}`;
  expect(await readText(saved)).toEqual(await readText(plain));
  expect(flipped(saved)).toBe(saved.replaceAll("false", "true"));
});

test.each([
  [
    '[{"name":"a","status":"passing"},{"name":"b","status":"not_started"}]',
    '[{"name":"a","status":"not_started"},{"name":"b","status":"passing"}]',
  ],
  [
    '[{"name":"a","status":"failing"},{"name":"b"}]',
    '[{"name":"a","status":"passing"},{"name":"b","status": "passing"}]',
  ],
  ['[{\n\t"name": "a"\n}]', '[{\n\t"name": "a",\n\t"passes": true\n}]'],
  ['[{"name":"a","passes":true,"passes":false,"n":1.0}]', '[{"name":"a","passes":true,"passes":true,"n":1.0}]'],
])("writes a status in the list's own words and layout: %j", (before, after) => {
  expect(flipped(before)).toBe(after);
});

test.each([
  ["", /line 1, column 1: this is not valid JSON/],
  ['[\n{"description": "a"},\n]', /line 3, column 1: this is not valid JSON/],
  ['{"features": {}}', /column 14: there is no list of features/],
  ['{"phases": [{"tasks": [{"name": "a"}]}, {"name": "b"}]}', /there is no list of features/],
  ['["a"]', /feature 1 is not an object/],
  ['[{"id": "x", "passes": true}]', /feature 1 \(id "x"\) has no description/],
  [
    '[{"name": "a"},\n{"name": "b", "status": "sort of"}]',
    /line 2, column 25: feature 2 has the unknown status "sort of"/,
  ],
  ['[{"name": "a", "passes": "false"}]', /unknown status "false"/],
  [listOf(["x", { name: "a", deps: ["b"] }, { name: "b", deps: ["a"] }]), /line 10, .*cycle: "a" needs "b" needs "a"/],
])("names the place of the fault in %j", async (text, message) => {
  await expect(readText(text)).rejects.toMatchObject({ code: "INVALID_FILE", message: expect.stringMatching(message) });
});

test.each(["[{", "[]", listOf([{ name: "a", dependsOn: ["gone"] }])])("never plans over the list %j", async (text) => {
  const dir = repository([], { [LIST]: text });
  const planner = { plan: () => Promise.reject(new Error("Called")) };
  await expect(project(dir).run({ brief: "An app", planner })).rejects.toMatchObject({ code: "INVALID_FILE" });
  expect(read(dir, LIST)).toBe(text);
});

const [A, B] = [
  { name: "a", passes: true },
  { name: "b", passes: false },
];
test.each([
  { phases: [{ name: "One", status: "done", tasks: [A] }, { features: [B] }] },
  { features: [{ name: "Core", features: [A, B] }] },
  { features: ["An outline"], userStories: [A, B] },
  [
    { name: "a", complete: true },
    { name: "b", started: true, complete: false },
  ],
  [A, { name: "b", completed: "in May, we hope" }],
])("finds the features and their statuses in %j", async (list) => {
  const found = async (text: string) => (await readText(text)).features.map((one) => [one.description, one.passes]);
  const text = JSON.stringify(list);
  expect(await found(text)).toEqual([
    ["a", true],
    ["b", false],
  ]);
  expect(await found(flipped(text))).toEqual([
    ["a", false],
    ["b", true],
  ]);
});

test("keeps a requirement that stands under another key", async () => {
  const { features } = await readText([{ title: "Login", user_visible_behavior: "It greets you", test_steps: ["Go"] }]);
  expect(features).toMatchObject([{ title: "Login", description: "It greets you", steps: ["Go"] }]);
});
