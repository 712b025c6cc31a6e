import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { readSprint } from "harness-kit";
import { expect, test } from "vitest";
import { cleanEnvironment } from "../../src/system/process/environment.js";
import { tempDir } from "../support/temp.js";

async function runExample(name: string) {
  const workDir = tempDir();
  const options = { cwd: fileURLToPath(new URL("../..", import.meta.url)), env: cleanEnvironment() };
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ["--import", "tsx", `examples/${name}/main.ts`, workDir],
    options,
  );
  expect(stdout).toMatch(/^The generator is (scripted|a rule-based script)/);
  return { sprint: await readSprint(workDir), read: (path: string) => readFileSync(join(workDir, path), "utf8") };
}

test("the compliance report is sent back for an invented quote, then passes", async () => {
  const { sprint, read } = await runExample("compliance-report");
  expect(sprint).toMatchObject({ status: "passed", attempts: 2, output: { compliant: false } });
  expect(read("review-01.md")).toContain("our fee is only one percent");
});

test("the data transform is repaired until it matches the statement", async () => {
  const { sprint, read } = await runExample("data-transform");
  expect(sprint).toMatchObject({ status: "passed", attempts: 3 });
  expect(JSON.parse(read("output/balances.json"))).toEqual([
    { account: "A-100", balance: 25 },
    { account: "B-200", balance: 100 },
    { account: "C-300", balance: 0.3 },
  ]);
});

test("the code fails two real tests, then passes all four", async () => {
  const { sprint, read } = await runExample("code-with-tests");
  expect(sprint).toMatchObject({ status: "passed", attempts: 2 });
  expect(read("review-01.md")).toMatch(/2 passed, 2 failed.*takes accents off letters/s);
});
