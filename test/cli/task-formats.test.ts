import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, runSprint } from "harness-kit";
import { expect, test } from "vitest";
import { readFreeForm } from "../../src/tasks/formats/free-form.js";
import { sourceOf } from "../../src/tasks/source.js";
import { SPEC_KIT } from "../project/task-samples.js";
import { folderWith } from "./support.js";

const ROLES = ["--agent", "cat >/dev/null; echo done | tee -a work.txt", "--check", "true", "--no-judge"];

test("run resumes a sprint that 0.1.0 began from a spec, with the contract that it stored", async () => {
  const { cwd, cli } = folderWith({ "spec.md": SPEC_KIT });
  await runSprint({
    workDir: join(cwd, "work", "spec"),
    contract: readFreeForm(sourceOf(SPEC_KIT)).contract,
    generator: { generate: async () => ({ output: "" }) },
    evaluator: { ...check(() => false), fingerprint: JSON.stringify({ check: "true", hasJudge: false }) },
    limits: { maxAttempts: 1 },
  });
  const { code, stdout } = await cli("run", "spec.md", ...ROLES);
  expect(stdout).toMatch(/c3: Key Entities[\s\S]*keeps its stored contract[\s\S]*Attempt 2/);
  expect(code).toBe(0);
});

test("project takes the path of a plan, and ticks its box", async () => {
  const { cwd, cli } = folderWith();
  const plan = join(cwd, "app", "todo.md");
  mkdirSync(join(cwd, "app"));
  writeFileSync(plan, "# App\n\n## First\n- [ ] Say hello\n");
  expect((await cli("project", "app/todo.md", ...ROLES)).code).toBe(0);
  expect(readFileSync(plan, "utf8")).toContain("- [x] Say hello");
});
