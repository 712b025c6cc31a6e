import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { runSprint } from "harness-kit";
import { describe, expect, test } from "vitest";
import { copyWorkspace } from "../../src/workspace/copies/copy-workspace.js";
import { criteriaOf } from "../core/helpers.js";
import { quickTempDir } from "../crash/support.js";
import { passes, project, repository } from "../project/support.js";
import { tempDir } from "../support/temp.js";
import { folderWith, has, keptBy, read, repositoryWith, runOn, sprintOn, write } from "./support.js";

const PLACES = { "its own directory": () => undefined, "a folder": folderWith, "a repository": repositoryWith };
const writes = (text: string) => (dir: string) => write(dir, "a.txt", text);
/** Like a formatter, it puts the file right and then finds nothing wrong. */
const fixes = (dir: string) => write(dir, "a.txt", "good") ?? true;

describe.each(Object.entries(PLACES))("in %s", (_, place) => {
  test("what a person saves during a review is kept, and the result says where", async () => {
    const result = await runOn(place(), [writes("work")], (dir) => {
      write(dir, "a.txt", "my edit");
      write(dir, "notes/mine.md", "my notes");
      return false;
    });
    expect([read(result.outputDir, "a.txt"), has(result.outputDir, "notes")]).toEqual(["work", false]);
    expect(keptBy(result)).toEqual({ review: { "a.txt": "my edit", "notes/mine.md": "my notes" } });
    expect(result.kept[0].files).toEqual(["a.txt", "notes"]);
  });

  test("a pass that rested on a late write is checked again, and fails", async () => {
    let reviews = 0;
    const result = await runOn(place(), [writes("bad")], (dir) => {
      if (++reviews === 1) write(dir, "a.txt", "good");
      return read(dir, "a.txt") === "good";
    });
    expect([result.status, reviews, result.review.undone]).toEqual(["failed", 2, undefined]);
  });

  test("so is one that rested on new code, while code that the check builds each time is no fault", async () => {
    let reviews = 0;
    const build = (dir: string) => write(dir, "dist/app.js", "built") ?? true;
    const late = await runOn(place(), [writes("work")], (dir) => (++reviews === 1 && build(dir)) || has(dir, "dist"));
    const built = await runSprint(sprintOn(place(), [writes("work")], build));
    expect([late.status, built.status, built.review.undone]).toEqual(["failed", "passed", undefined]);
  });

  test("a check that changes the files each time can be allowed to, and the review says what was undone", async () => {
    const result = await runSprint({ ...sprintOn(place(), [writes("bad")], fixes), onFilesChanged: "report" });
    expect(result).toMatchObject({ status: "passed", review: { undone: ["a.txt"] } });
    expect(read(result.workDir, "review-01.md")).toContain(
      "a.txt changed during the review, and the changes were undone",
    );
    expect(read(result.outputDir, "a.txt")).toBe("bad");
  });

  test("by default the generator is asked to make the changes itself", async () => {
    const options = sprintOn(place(), [writes("bad"), writes("good")], fixes);
    const result = await runSprint(options);
    expect([result.status, result.bestAttempt, result.review.undone]).toEqual(["passed", 2, undefined]);
    expect(read(result.workDir, "review-01.md")).toContain("Make those changes to a.txt yourself");
  });

  test("new reports, and caches that the generator left too, are no cause for a second check", async () => {
    let reviews = 0;
    const caches = (dir: string) => ["__pycache__/a.pyc", "junit.xml"].map((path) => write(dir, path, `${reviews}`));
    const judge = (dir: string) =>
      [reviews++, caches(dir), write(dir, "out.txt", "1"), write(dir, "coverage/sorter.js", "1")].length > 0;
    const result = await runSprint(sprintOn(place(), [caches], judge));
    expect([result.status, reviews, result.review.undone]).toEqual(["passed", 1, undefined]);
  });
});

test("a pass on changed files is not carried over from a review that was incomplete", async () => {
  let reviews = 0;
  const evaluate = async ({ outputDir, criteria }) => {
    if (++reviews === 1) write(outputDir, "a.txt", "good");
    const status = {
      file: read(outputDir, "a.txt") === "good" ? "pass" : "fail",
      other: reviews > 1 ? "pass" : "error",
    };
    return criteria.map(({ id }) => ({ criterionId: id, status: status[id] }));
  };
  const contract = { objective: "Fix it", criteria: criteriaOf("file", "other") };
  const options = { ...sprintOn(undefined, [writes("bad")]), contract, retry: { retries: 1, minTimeoutMs: 0 } };
  expect((await runSprint({ ...options, evaluator: { evaluate } })).status).toBe("failed");
});

test("ignored build output that differs with every build is named, and fails nothing", async () => {
  let builds = 0;
  const build = (dir: string) => write(dir, "dist/app.js", `build ${++builds}`) ?? true;
  const options = sprintOn(repositoryWith({ ".gitignore": "dist/" }), [build], build);
  const result = await runSprint(options);
  expect(result).toMatchObject({ status: "passed", review: { undone: ["dist/app.js"] } });
});

test("a caller's own workspace gets the second check too, and a snapshot of what it is to undo", async () => {
  const { snapshot, restore } = copyWorkspace(tempDir());
  const options = sprintOn(undefined, [writes("bad")], (dir) => write(dir, "new.txt", "1") ?? fixes(dir));
  const result = await runSprint({ ...options, workspace: { snapshot, restore } });
  expect(result.review.undone).toEqual(["a.txt"]);
  const copy = tempDir();
  await restore(result.kept[0].snapshot, copy);
  expect(read(copy, "a.txt")).toBe("good");
});

test("a project passes no feature on a late write, and can fail a check that fixes", async () => {
  const dir = repository(["a"]);
  let reviews = 0;
  const build = () => write(dir, "a.txt", "bad");
  await project(dir, { build, judge: () => ++reviews === 1 && write(dir, "a.txt", "ok") }).run();
  const judge = () => write(dir, "a.txt", "ok");
  const { status } = await project(dir, { build, judge, limits: { maxAttempts: 2 } }).run();
  expect([reviews, status, passes(dir)]).toEqual([2, "failed", [false]]);
});

test.runIf(existsSync("/dev/shm"))("files are kept across file systems", async () => {
  const judge = (dir: string) => [rmSync(join(dir, "a.txt")), write(dir, "new/mine.txt", "mine")].length === 0;
  const options = sprintOn(repositoryWith(), [writes("work")], judge);
  const result = await runSprint({ ...options, workDir: quickTempDir() });
  expect([keptBy(result), has(result.outputDir, "new")]).toEqual([{ review: { "new/mine.txt": "mine" } }, false]);
});
