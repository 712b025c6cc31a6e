import { resolve } from "node:path";
import { runEvaluator } from "harness-kit/testing";
import { expect, test } from "vitest";
import { commandLine } from "../../src/cli/output.js";
import { fileJudge } from "../../src/cli/roles/file-judge.js";
import { withScriptFromHere } from "../../src/cli/roles/shell-command.js";

const here = commandLine([resolve("package.json")]);

test.each([
  ["node package.json --fast", `node ${here} --fast`],
  ['A=1 python3 -u "package.json"', `A=1 python3 -u ${here}`],
  ["./package.json | cat", `${here} | cat`],
  ["aider package.json", "aider package.json"],
  ["package.json", "package.json"],
  ["node missing.js", "node missing.js"],
  ["sh -c 'cat package.json'", "sh -c 'cat package.json'"],
])("only a script is looked for in the current directory: %s", (typed, run) => {
  expect(withScriptFromHere(typed)).toBe(run);
});

async function promptFor(files) {
  let seen = "";
  const model = async ({ prompt }) => {
    seen = prompt;
    return { text: JSON.stringify({ items: [{ criterionId: "a", evidence: "Seen.", status: "pass" }] }) };
  };
  const { passed } = await runEvaluator(fileJudge(model), {
    criteria: [{ id: "a", description: "a" }],
    output: "the reply",
    files,
  });
  expect(passed).toBe(true);
  return seen;
}

test("the judge is shown text files, told of others, and spared dependencies", async () => {
  const prompt = await promptFor({ "src/a.py": "print(1)", "data.db": Buffer.from([0, 1]), ".venv/b.py": "vendored" });
  expect(prompt).toMatch(/cannot be shown.*data\.db.*print\(1\)/s);
  expect(prompt).not.toContain("vendored");
});

test("work with no files is judged on its output", async () => {
  expect(await promptFor({})).toContain("the reply");
});
