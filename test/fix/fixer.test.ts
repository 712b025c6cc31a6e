import { StepError } from "harness-kit";
import { modelFixer } from "harness-kit/generators";
import { scriptedModel } from "harness-kit/testing";
import { describe, expect, test } from "vitest";
import { editsIn } from "../../src/generators/fixer/edits.js";
import { fixOn, git, repositoryWith } from "./support.js";

const block = (code: string) => `\`\`\`\n${code}\n\`\`\``;
const filler = Array.from({ length: 200 }, (_, n) => `function other${n}(a) {\n  return a * ${n};\n}\n`).join("\n");
const ADD = "function add(a, b) {\n  return a - b;\n}";
const RIGHT = ADD.replace("-", "+");
const one = (name, sum) => `test("${name}", () => assert.equal(add(1, ${sum - 1}), ${sum}));`;
const FILES = {
  "src/math.js": `${filler}\n${ADD}\n\nmodule.exports = { add };\n`,
  "src/text.js": "exports.shout = (text) => text.toUpperCase();\n",
  "test/math.test.js": `const test = require("node:test");\nconst assert = require("node:assert");\nconst { add } = require("../src/math.js");\n${one("zero", 1)}\n`,
};
const FAILING = { ...FILES, "test/math.test.js": `${FILES["test/math.test.js"]}${one("two", 2)}\n` };
const fixWith = (files, model) => {
  const dir = repositoryWith(files);
  const options = {
    checks: ["node test/math.test.js"],
    generator: modelFixer({ model }),
    constraints: ["Use no library"],
  };
  return fixOn(dir, [""], options)
    .run()
    .then((result) => ({ ...result, code: git(dir, "show", `${result.branch}:src/math.js`) }));
};

describe.skipIf(process.platform === "win32")("modelFixer", () => {
  test("shows the likely function and the failure, and tells back an edit that does not apply", async () => {
    const model = scriptedModel([block("return a + b;"), `It subtracts.\n${block(RIGHT)}`]);
    const result = await fixWith(FAILING, model);
    expect([result.proved, `${result.code}\n`]).toEqual([true, FILES["src/math.js"].replace(ADD, RIGHT)]);
    expect(model.calls[0].prompt).toMatch(/Use no library.*return a - b.*0 == 2/s);
    expect(model.calls[0].prompt).not.toMatch(/other1|shout|checkpoint/);
    expect(model.calls[1].prompt).toContain("was not applied");
  });

  test("asks for a test where none fails, and adds it to the old ones", async () => {
    const model = scriptedModel([`${block(RIGHT)}\ntest/math.test.js:\n${block(one("two", 2))}`]);
    expect(await fixWith(FILES, model)).toMatchObject({ status: "passed", provedBy: ["two"] });
    expect(model.calls[0].prompt).toContain("one new test");
  });

  test("limits a reply by the code shown, and applies only the blocks that a cut reply finished", async () => {
    const cut = [RIGHT.slice(0, -2), `${block(RIGHT)}\nOr else:\n\`\`\`\nfunction add(a, b) {\n  return 0;\n}`];
    const asked = [];
    const model = async (request) => {
      throw new StepError("Cut off.", { retryable: false, code: "cut-off", partialText: cut[asked.push(request) - 1] });
    };
    const result = await fixWith(FAILING, model);
    expect([result.attempts, `${result.code}\n`]).toEqual([1, FILES["src/math.js"].replace(ADD, RIGHT)]);
    expect(asked[0].usefulTokens).toBeLessThan(1000);
    expect(asked[1].prompt).toContain("too long");
  });

  test.each([
    ["calls none", async () => ({ text: "I have fixed it." })],
    ["is refused them", () => Promise.reject(new StepError("This model does not support tools", { retryable: false }))],
  ])("goes on without tools if the model %s", async (_, withTools) => {
    const model = (request) => (request.tools ? withTools() : Promise.resolve({ text: block(RIGHT) }));
    expect(await fixWith(FAILING, Object.assign(model, { accepts: ["tools"] }))).toMatchObject({ status: "passed" });
  });
});

test.each([
  [
    "a.py",
    "class A:\n    def f(self):\n        return 1\n\n    def g(self):\n        pass\n",
    "def f(self):\n    return 2",
  ],
  [
    "a.go",
    "package a\n\nfunc (a A) F() int {\n\treturn 1\n}\n\nvar x = 0\n",
    "package a\n\nfunc (a A) F() int {\n\treturn 2\n}",
  ],
  ["a.rs", "impl A {\n    pub fn f() -> i32 {\n        return 1\n    }\n}\n", "pub fn f() -> i32 {\n    return 2\n}"],
  [
    "a.js",
    "export const f = () => {\r\n  return 1\r\n}\r\nf()\r\n",
    "const f = () => {\n  return 2\n}\nconsole.log(f())",
  ],
  ["a.js", "const f = () => {\n  return 1\n}\n", "@@ -1,3 +1,3 @@\n const f = () => {\n-  return 1\n+  return 2\n }"],
])("an edit of %s changes the function alone, case %#", (path, file, code) => {
  const { files } = editsIn(block(code), (one) => (one === path ? file : undefined), [path], undefined);
  expect([...files]).toEqual([[path, file.replace("return 1", "return 2")]]);
});

test("a block that leaves out code is refused, and no path leads out of the work", () => {
  const read = (path) => (path === "a.js" ? ADD : undefined);
  expect(editsIn(block("function add(a, b) {\n  // ...\n}"), read, ["a.js"], undefined).problems).toHaveLength(1);
  expect([...editsIn(`x/../../b.test.js:\n${block(RIGHT)}`, read, ["a.js"], undefined).files.keys()]).toEqual(["a.js"]);
});
