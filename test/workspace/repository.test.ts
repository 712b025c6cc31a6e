import { chmodSync, cpSync, mkdirSync, readdirSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { readSnapshot, readSprint, runSprint } from "harness-kit";
import { formatStatus, readStatus, writeReport } from "harness-kit/observe";
import { describe, expect, test } from "vitest";
import { copyWorkspace } from "../../src/workspace/copies/copy-workspace.js";
import { eventsIn, filesIn } from "../core/helpers.js";
import { treeOf } from "../crash/sprint.mjs";
import { posix } from "../process/support.js";
import { tempDir } from "../support/temp.js";
import { commitAll, folderWith, git, has, keptBy, read, repositoryWith, runOn, sprintOn, write } from "./support.js";

const down = () => Promise.reject(new Error("Down"));

async function filesOf(workDir: string, snapshot: string) {
  const files = await readSnapshot(workDir, snapshot);
  return Object.fromEntries(await Promise.all(files.map(async ({ path, read }) => [path, String(await read())])));
}

const attemptsIn = async (workDir: string) =>
  (await eventsIn(workDir)).filter(({ type }) => type === "generation-finished").map(({ snapshot }) => snapshot);

test("goes back to the best attempt's files, and changes nothing in .git", async () => {
  const dir = repositoryWith({ "a.txt": "start", "old/b.txt": "old" });
  let gitDir = "";
  const result = await runOn(dir, [
    () => write(dir, "a.txt", "one"),
    () => {
      write(dir, "a.txt", "two");
      write(dir, "new/c.txt", "new");
      rmSync(join(dir, "old"), { recursive: true });
      commitAll(dir, "Made during the sprint");
      gitDir = treeOf(join(dir, ".git"));
    },
  ]);
  expect([read(dir, "a.txt"), read(dir, "old/b.txt"), has(dir, "new")]).toEqual(["one", "old", false]);
  expect(treeOf(join(dir, ".git"))).toBe(gitDir);
  expect(keptBy(result)).toEqual({ replaced: { "a.txt": "two", "new/c.txt": "new" } });

  expect(formatStatus(await readStatus(result.workDir))).toContain(result.kept[0].path);
  const out = join(tempDir(), "report.html");
  await writeReport(result.workDir, { out });
  expect(read(out, "")).toMatch(/<del>-one<\/del>\s*<ins>\+two<\/ins>/);
});

test("saves uncommitted work before a generator can destroy it, also between calls", async () => {
  const dir = repositoryWith({ "a.txt": "start", "b.txt": "start" });
  write(dir, "a.txt", "my edit");
  write(dir, "notes.md", "my notes");
  const wipe = () => [git(dir, "checkout", "."), git(dir, "clean", "-f")];
  const options = sprintOn(dir, [wipe, wipe]);
  await runSprint({ ...options, limits: { maxAttempts: 1 } });
  write(dir, "b.txt", "my later edit");
  const result = await runSprint(options);
  const mine = { "a.txt": "my edit", "notes.md": "my notes" };
  expect(keptBy(result)).toEqual({ found: { ...mine, "b.txt": "my later edit" } });
  expect(await filesOf(result.workDir, result.baseline)).toEqual({ ...mine, "b.txt": "start" });
  expect((await readSprint(result.workDir)).kept).toEqual(result.kept);
});

test("saves the files of a plain folder first too, and rewinds no repository inside it", async () => {
  const dir = folderWith({ "mine.txt": "my only copy", "app/a.txt": "start" });
  const app = join(dir, "app");
  git(app, "init");
  const result = await runOn(dir, [() => write(dir, "mine.txt", "gone"), () => commitAll(app, "Made meanwhile")]);
  expect(git(app, "log", "--format=%s")).toBe("Made meanwhile");
  expect(await filesOf(result.workDir, result.baseline)).toEqual({ "mine.txt": "my only copy", "app/a.txt": "start" });
});

test("never puts back the .git that an earlier release saved", async () => {
  const [dir, store] = [repositoryWith(), tempDir()];
  const { SnapshotStore } = await import("../../src/workspace/copies/store.js");
  const snapshot = await new SnapshotStore(store).addJson([{ path: ".git", kind: "directory", mode: 0o755 }]);
  await copyWorkspace(store).restore(snapshot, dir);
  expect([has(dir, "a.txt"), git(dir, "log", "--format=%s")]).toEqual([false, "Start"]);
});

describe("ignored files", () => {
  const files = { ".gitignore": ".env\ndist/\n*.log\n", ".env": "KEY=mine", "dist/old.js": "mine", "a.txt": "start" };

  test("a person's are in no snapshot and are never removed, even if .gitignore goes; the generator's are saved", async () => {
    const dir = repositoryWith(files);
    const first = () => [
      write(dir, "dist/one.js", "one"),
      write(dir, "run.log", "one"),
      rmSync(join(dir, ".gitignore")),
    ];
    const second = () => [write(dir, "dist/two.js", "two"), rmSync(join(dir, "run.log"))];
    const options = sprintOn(dir, [first, second]);
    await runSprint({ ...options, limits: { maxAttempts: 1 } });
    const { workDir } = await runSprint(options);
    const [one] = await attemptsIn(workDir);
    expect(await filesOf(workDir, one)).toEqual({ "a.txt": "start", "dist/one.js": "one", "run.log": "one" });
    expect([read(dir, ".env"), read(dir, "run.log"), readdirSync(join(dir, "dist"))]).toEqual([
      "KEY=mine",
      "one",
      ["old.js", "one.js"],
    ]);
  });

  test("one that a person changes during a review or a pause stays theirs", async () => {
    const dir = repositoryWith(files);
    let calls = 0;
    const second = () => (++calls === 1 ? Promise.resolve(write(dir, "half.log", "half")).then(down) : undefined);
    const options = sprintOn(dir, [() => {}, second], () => write(dir, ".env", `KEY=review ${calls}`) ?? false);
    await runSprint(options);
    write(dir, ".env", "KEY=changed in the pause");
    const { workDir } = await runSprint(options);
    const saved = await Promise.all((await attemptsIn(workDir)).map((snapshot) => filesOf(workDir, snapshot)));
    expect(saved.map(Object.keys)).toEqual([
      [".gitignore", "a.txt"],
      [".gitignore", "a.txt", "half.log"],
    ]);
    expect(read(dir, ".env")).toBe("KEY=review 2");
  });

  test("one that a later attempt wrote over is not removed by going back", async () => {
    const dir = repositoryWith(files);
    await runOn(dir, [() => {}, () => write(dir, ".env", "KEY=mine\nMORE=1")]);
    expect(read(dir, ".env")).toBe("KEY=mine\nMORE=1");
  });
});

test.runIf(posix)("restores exact bytes, whatever git is set to convert", async () => {
  const dir = repositoryWith({
    ".gitattributes": "* text=auto\n*.nb filter=strip\n*.c ident\n",
    "old.txt": "1\r\n2\r\n",
  });
  for (const setting of ["core.autocrlf true", "core.safecrlf true"]) git(dir, "config", ...setting.split(" "));
  git(dir, "config", "filter.strip.clean", "head -n 1");
  const made = {
    "lf.sh": "a\nb\n",
    "crlf.bat": "a\r\n",
    "mixed.txt": "a\r\nb\n",
    "x.nb": "code\nout\n",
    "x.c": "$Id: 1 $",
  };
  const result = await runOn(dir, [
    () => Object.entries(made).map(([path, text]) => write(dir, path, text)),
    () => [...Object.keys(made), "old.txt"].map((path) => rmSync(join(dir, path))),
  ]);
  expect(filesIn(dir)).toMatchObject({ ...made, "old.txt": "1\r\n2\r\n" });
  expect(result.kept).toBeUndefined();
});

test.runIf(posix)("restores links, permissions and empty directories, and writes through no link", async () => {
  const [dir, outside] = [repositoryWith({ "src/a.txt": "start", file: "start" }), folderWith({ "a.txt": "private" })];
  const first = () => {
    write(dir, "key", "1", 0o600);
    write(dir, "run", "1", 0o755);
    mkdirSync(join(dir, "logs/old"), { recursive: true });
    symlinkSync("run", join(dir, "link"));
  };
  const outsideGit = () => treeOf(dir).replace(/^\.git.*\n/gm, "");
  let before = "";
  const spoil = () => {
    before ||= outsideGit();
    for (const path of ["src", "file", "key", "link", "logs"]) rmSync(join(dir, path), { recursive: true });
    symlinkSync(outside, join(dir, "src"));
    write(dir, "file/inside", "1");
    chmodSync(join(dir, "run"), 0o644);
    return false;
  };
  await runOn(dir, [first, spoil], () => before === "" && spoil());
  expect(outsideGit()).toBe(before);
  expect([filesIn(outside), statSync(join(dir, "key")).mode & 0o777]).toEqual([{ "a.txt": "private" }, 0o600]);
});

test("takes the files of submodules and nested repositories for plain files, and keeps a new one whole", async () => {
  const dir = repositoryWith();
  git(
    dir,
    "-c",
    "protocol.file.allow=always",
    "submodule",
    "add",
    repositoryWith({ "x.js": "lib", ".gitignore": ".env" }),
    "lib",
  );
  commitAll(dir, "Add lib");
  write(dir, "lib/.env", "KEY=mine");
  const clone = () => [write(dir, "lib/x.js", "two"), git(dir, "clone", join(dir, "lib"), "copy")];
  const result = await runOn(dir, [() => write(dir, "lib/x.js", "one"), clone]);
  expect([read(dir, "lib/x.js"), read(dir, "lib/.env"), has(dir, "copy")]).toEqual(["one", "KEY=mine", false]);
  expect(git(join(dir, "lib"), "status", "--porcelain")).toBe("M x.js");
  expect(git(join(result.kept[0].path, "copy"), "log", "--format=%s")).toBe("Start");
  expect(await filesOf(result.workDir, result.baseline)).not.toHaveProperty(["lib/.env"]);
});

test("keeps to its own folder of a monorepo, under the rules of the whole", async () => {
  const top = repositoryWith({
    ".gitignore": ".env\n",
    "web/a.txt": "start",
    "api/b.txt": "start",
    "web/.env": "KEY=mine",
  });
  const dir = join(top, "web");
  write(dir, "draft.txt", "mine");
  const result = await runOn(
    dir,
    [() => write(dir, "a.txt", "one"), () => write(dir, "a.txt", "two")],
    () => write(top, "api/b.txt", "a colleague's") ?? false,
  );
  expect(filesIn(dir)).toEqual({ ".env": "KEY=mine", "a.txt": "one", "draft.txt": "mine" });
  expect([read(top, "api/b.txt"), keptBy(result).found]).toEqual(["a colleague's", { "draft.txt": "mine" }]);
  expect(Object.keys(await filesOf(result.workDir, result.baseline))).toEqual(["a.txt", "draft.txt"]);
});

test.each(["sha1", "sha256"])("needs no commit, and nothing that git gc prunes (%s)", async (format) => {
  const dir = folderWith({ "a.txt": "staged" });
  git(dir, "init", `--object-format=${format}`);
  git(dir, "add", "a.txt");
  const prune = () => [git(dir, "rm", "-f", "a.txt"), git(dir, "gc", "--prune=now")];
  await runOn(dir, [() => {}, prune]);
  expect(read(dir, "a.txt")).toBe("staged");
});

test("resumes from a copy of the work directory whose index was lost, and exports a snapshot", async () => {
  const dir = repositoryWith({ "a.txt": "start", "b.txt": "start" });
  const options = sprintOn(dir, [() => write(dir, "a.txt", "one"), () => write(dir, "a.txt", "two")]);
  await runSprint({ ...options, limits: { maxAttempts: 1 } });
  const workDir = join(tempDir(), "moved");
  cpSync(options.workDir, workDir, { recursive: true });
  write(workDir, ".snapshots/git/index", "");
  await runSprint({ ...options, workDir });
  expect(read(dir, "a.txt")).toBe("one");

  const scratch = folderWith({ "a.txt": "stale", "extra.txt": "stale", "node_modules/x.js": "kept" });
  await copyWorkspace(join(workDir, ".snapshots")).restore((await attemptsIn(workDir))[1], scratch);
  expect(filesIn(scratch)).toEqual({ "a.txt": "two", "b.txt": "start", "node_modules/x.js": "kept" });
});
