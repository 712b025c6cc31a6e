// The fixture stands for directories that users already have. If this fails, fix the code: never remake the fixture.
import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { readSnapshot, runSprint } from "harness-kit";
import { expect, it } from "vitest";
import { tempDir } from "../support/temp.js";
import { git, has, keptBy, read, sprintOn, write } from "../workspace/support.js";

const FIXTURE = join(import.meta.dirname, "../fixtures/format-2");

it("resumes a sprint of format 2 in another clone of its repository, and restores its first attempt", async () => {
  const dir = tempDir();
  git(dir, "clone", join(FIXTURE, "repository.bundle"), ".");
  write(dir, ".env", "KEY=mine");
  const options = sprintOn(dir, [() => {}, () => rmSync(join(dir, "style.css"))]);
  cpSync(join(FIXTURE, "sprint"), options.workDir, { recursive: true });
  const result = await runSprint(options);

  expect(result).toMatchObject({ status: "failed", attempts: 2, bestAttempt: 1 });
  expect(["index.html", "style.css", ".env"].map((path) => read(dir, path))).toEqual([
    "<title>Café</title>\n<h1>Welcome</h1>\n",
    "body {}\n",
    "KEY=mine",
  ]);
  expect([has(dir, "images"), keptBy(result).found]).toEqual([true, { "notes.md": "To do\n" }]);
  const baseline = await readSnapshot(result.workDir, result.baseline);
  expect(baseline.map(({ path }) => path)).toEqual([".gitignore", "index.html", "notes.md", "style.css"]);
});
