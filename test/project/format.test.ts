import { cpSync } from "node:fs";
import { join } from "node:path";
import { readProject } from "harness-kit/project";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { git, project, read } from "./support.js";

// Frozen: a later format adds a fixture beside this one, and never changes it.
const FIXTURE = join(import.meta.dirname, "../fixtures/project-1");

test("opens and resumes a project of format 1", async () => {
  const dir = tempDir();
  git(dir, "clone", "--mirror", join(FIXTURE, "repository.bundle"), ".git");
  git(dir, "config", "core.bare", "false");
  git(dir, "reset", "--hard");
  cpSync(join(FIXTURE, "state"), join(dir, ".git/harness-kit"), { recursive: true });

  expect(await readProject(dir)).toMatchObject({
    status: "paused",
    reason: "generator-error",
    features: [{ status: "passed" }, { status: "failed" }, { status: "building" }],
    tampering: [{ featureId: "c" }],
    usage: { costUsd: 0.75 },
  });

  const { run, built, tasks } = project(dir);
  const { features } = await run();
  expect([built, features.map(({ passes }) => passes), read(dir, "half.txt")]).toEqual([
    ["c"],
    [true, false, true],
    "half",
  ]);
  expect(tasks[0]?.handoff).toMatchObject({ completed: ["Half"], decisions: [{ decision: "Use plain text" }] });
});
