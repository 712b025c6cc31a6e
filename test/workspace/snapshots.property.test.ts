import { mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { readSnapshot } from "harness-kit";
import { describe, expect, test } from "vitest";
import { moveAll } from "../../src/system/files/move.js";
import { parentsOf } from "../../src/system/files/paths.js";
import { listTree, statsOf } from "../../src/system/files/tree.js";
import { copyWorkspace } from "../../src/workspace/copies/copy-workspace.js";
import { locate } from "../../src/workspace/git/locate.js";
import { GitWorkspace } from "../../src/workspace/git-snapshots/git-workspace.js";
import { posix } from "../process/support.js";
import { project, repository } from "../project/support.js";
import { tempDir } from "../support/temp.js";
import { folderWith, git, repositoryWith, write } from "./support.js";

const RUNS = Number(process.env.PROPERTY_RUNS ?? 5);
const START = { a: "start\n", "b/c": "one\r\ntwo\r\n" };

// The paths overlap, so that files, links and directories take each other's places.
const edit = fc.record({
  path: fc.constantFrom("a", "a/b", "b", "b/c", "b/c/d", "é :x*", "new.txt"),
  kind: fc.constantFrom("file", "file", "program", "link", "nothing"),
  text: fc.constantFrom("", "one\ntwo\n", "one\r\ntwo\r\n", "one\r\ntwo\n", "\0binary"),
});
const edits = fc.array(edit, { minLength: 1, maxLength: 5 });
const histories = fc.array(edits, { minLength: 2, maxLength: 3 });

function apply(dir: string, changes: { path: string; kind: string; text: string }[]): void {
  for (const { path, kind, text } of changes) {
    const blocker = parentsOf(path).find((parent) => statsOf(dir, parent)?.isDirectory() === false);
    rmSync(join(dir, blocker ?? path), { recursive: true, force: true });
    if (kind === "nothing") continue;
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    if (kind === "link") symlinkSync("nowhere", join(dir, path));
    else write(dir, path, text, kind === "program" ? 0o755 : 0o644);
  }
}

/** Each file and link, by path. */
function contentsOf(dir: string): Record<string, string> {
  const entries = listTree(dir).filter(({ stats }) => !stats.isDirectory());
  return Object.fromEntries(
    entries.map(({ path, stats }) => [
      path,
      stats.isSymbolicLink()
        ? `link to ${readlinkSync(join(dir, path))}`
        : `${stats.mode & 0o100 ? "program" : "file"} ${readFileSync(join(dir, path), "utf8")}`,
    ]),
  );
}

function converting(dir: string): string {
  git(dir, "config", "core.autocrlf", "true");
  return dir;
}

const PLACES = {
  "a folder": () => folderWith(START),
  "a repository": () => repositoryWith(START),
  "a repository that converts line ends": () => converting(repositoryWith(START)),
  "a folder of a repository": () => join(repositoryWith({ "sub/a": "start\n", other: "" }), "sub"),
};

describe.runIf(posix)("after any edits", { timeout: 3_600_000 }, () => {
  test.each(Object.keys(PLACES))(
    "every snapshot of %s reads and restores exactly, and loses nothing",
    async (place) => {
      const property = fc.asyncProperty(histories, edits, async (history, unsaved) => {
        const [dir, workDir] = [PLACES[place](), tempDir()];
        const storeDir = join(workDir, ".snapshots");
        const location = place === "a folder" ? undefined : await locate(dir);
        const workspace = location ? new GitWorkspace({ dir, location, storeDir }) : copyWorkspace(storeDir);
        const saved = [];
        for (const changes of history) {
          apply(dir, changes);
          saved.push({ id: await workspace.snapshot(dir), contents: contentsOf(dir) });
        }
        apply(dir, unsaved);

        for (const { id, contents } of saved) {
          const [found, keptIn] = [contentsOf(dir), tempDir()];
          await workspace.revert(id, dir, { saved: [], setAside: (paths) => moveAll(dir, paths, keptIn) });
          expect(contentsOf(dir)).toEqual(contents);
          expect({ ...contents, ...contentsOf(keptIn) }).toMatchObject(found);
          const files = await readSnapshot(workDir, id);
          const regular = Object.keys(contents).filter((path) => !contents[path].startsWith("link"));
          expect(files.map(({ path }) => path).sort()).toEqual(regular.sort());
          for (const { path, read } of files) expect(await read()).toEqual(readFileSync(join(dir, path)));
        }
      });
      await fc.assert(property, { seed: 1, numRuns: RUNS, endOnFailure: true });
    },
  );

  test("a project that converts line ends pauses clean, and then commits the files as they were written", async () => {
    const property = fc.asyncProperty(edits, async (changes) => {
      const dir = converting(repository(["x"], START));
      const atStart = contentsOf(dir);
      let built = {};
      const build = () => {
        apply(dir, changes);
        const { "tasks/current-task.md": _page, ...work } = contentsOf(dir);
        built = work;
      };
      await project(dir).run({ build, judge: () => Promise.reject(new Error("Down")) });
      const { "tasks/current-task.md": _page, ...paused } = contentsOf(dir);
      expect(paused).toEqual(atStart);

      expect((await project(dir).run()).status).toBe("passed");
      expect(contentsOf(dir)).toMatchObject({ ...built, "feature_list.json": expect.any(String) });
      expect(git(dir, "status", "--porcelain")).toBe("");
    });
    await fc.assert(property, { seed: 1, numRuns: Math.ceil(RUNS / 2), endOnFailure: true });
  });
});
