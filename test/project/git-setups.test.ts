import { execFileSync, spawnSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import which from "which";
import { posix } from "../process/support.js";
import { optional } from "../support/prerequisite.js";
import { tempDir } from "../support/temp.js";
import { runOn } from "../workspace/support.js";
import { commitAll, git, has, LIST, listOf, project, read, repository, subjects, write } from "./support.js";

afterEach(() => vi.unstubAllEnvs());

const hook = (dir: string, name: string, script: string) =>
  write(dir, `.git/hooks/${name}`, `#!/bin/sh\n${script}\n`, 0o755);

describe.runIf(posix)("hooks", () => {
  test("one that changes directory sees the repository as under a plain commit", async () => {
    const dir = repository(["a"], { "docs/page.md": "1", "main.js": "1" });
    hook(dir, "pre-commit", "cd docs && git add -A . && git rev-parse --show-prefix > ../.git/prefix");
    expect((await project(dir).run()).status).toBe("passed");
    expect([read(dir, ".git/prefix"), git(dir, "ls-files", "*.js", "*page.md")]).toEqual([
      "docs/\n",
      "docs/page.md\nmain.js",
    ]);
  });

  test("one that works in another repository, as a test suite may, leaves this one's commit alone", async () => {
    const [dir, other] = [repository(["a"]), repository(["x"])];
    hook(dir, "pre-commit", `cd "${other}" && touch theirs.txt && git add -A`);
    expect((await project(dir).run()).status).toBe("passed");
    expect([git(dir, "ls-files", "*.txt"), git(other, "status", "--porcelain")]).toEqual([
      "a.txt\nclaude-progress.txt",
      "A  theirs.txt",
    ]);
  });

  test("they get the person's environment, less the secrets that were not passed", async () => {
    const dir = repository(["a"]);
    const given = { SKIP: "lint", GPG_TTY: "/dev/pts/9", PASSED_TOKEN: "dummy" };
    const withheld = { OTHER_KEY: "dummy", DATABASE_URL: "postgres://app:dummy@db/app", GIT_WORK_TREE: tempDir() };
    for (const [name, value] of Object.entries({ ...given, ...withheld })) vi.stubEnv(name, value);
    hook(dir, "pre-commit", "env > .git/seen");
    await project(dir, { commit: { passEnv: ["PASSED_TOKEN"] } }).run();
    const names = [...Object.keys({ ...given, ...withheld }), "GIT_DIR"];
    expect(names.filter((name) => new RegExp(`^${name}=`, "m").test(read(dir, ".git/seen")))).toEqual(
      Object.keys(given),
    );
  });

  test.each(["pre-commit", "post-commit"])(
    "an abort ends a %s hook that waits, and the commit is made once",
    async (name) => {
      const dir = repository(["a"]);
      hook(dir, name, "touch .git/waiting; sleep 600");
      const { run, built } = project(dir);
      const stop = new AbortController();
      const running = run({ signal: stop.signal });
      await vi.waitUntil(() => has(dir, ".git/waiting"), { timeout: 30_000 });
      stop.abort();
      expect((await running).reason).toBe("aborted");
      hook(dir, name, "exit 0");
      expect([(await run()).status, built, subjects(dir)]).toEqual([
        "passed",
        ["a"],
        ["Start", "Build feature a: Make a"],
      ]);
    },
  );

  test("one that wants Conventional Commits and short lines gets them, for every kind of commit", async () => {
    const dir = repository(["a"]);
    write(
      dir,
      LIST,
      listOf([{ name: "a", description: "Make a.", steps: ["Word ".repeat(40) + "x".repeat(200)] }, "b"]),
    );
    hook(dir, "commit-msg", `head -n 1 "$1" | grep -Eq '^(feat|fix|chore): [a-z].*[^.]$' && ! grep -Eq '.{101}' "$1"`);
    await project(dir, { build: (name) => name === "b" && write(dir, "b.txt", "bad") }).run();
    expect(subjects(dir).slice(1)).toEqual([
      "chore: update feature_list.json",
      "feat: build feature a: Make a",
      "chore: record that feature b failed",
    ]);
  });
});

test("the caller can write the message, and a throw there loses no work", async () => {
  const dir = repository(["a"]);
  const { run, built } = project(dir);
  expect(await run({ commit: { message: () => "" } })).toMatchObject({
    reason: "commit-failed",
    message: expect.stringContaining("commit.message"),
  });
  await run({ commit: { message: ({ type, featureId, subject }) => `SHOP-${featureId} ${type}\n\n${subject}` } });
  expect(git(dir, "log", "-1", "--format=%B")).toMatch(/^SHOP-a feat\n\nBuild feature a: Make a\n\nHarness-Sprint: /);
  expect(built).toEqual(["a"]);
});

test.each([
  ["core.autocrlf", "true"],
  ["core.autocrlf", "input"],
  [".gitattributes", "* text=auto eol=crlf"],
])("line ends stay as they were written under %s %s, and are committed as git would", async (where, value) => {
  const dir = repository(["a"], { "old.sh": "1\n2\n", ...(where === ".gitattributes" && { [where]: value }) });
  if (where !== ".gitattributes") git(dir, "config", where, value);
  git(dir, "config", "core.safecrlf", "true");
  const made = { "lf.sh": "a\nb\n", "crlf.csv": "a\r\nb\r\n", "mixed.txt": "a\r\nb\n" };
  const build = () => [
    ...Object.entries(made).map(([path, text]) => write(dir, path, text)),
    rmSync(join(dir, "old.sh")),
  ];
  await project(dir).run({ build, judge: () => Promise.reject(new Error("Down")) });
  expect([has(dir, "lf.sh"), read(dir, "old.sh")]).toEqual([false, "1\n2\n"]);

  expect((await project(dir).run()).status).toBe("passed");
  expect(Object.keys(made).map((path) => read(dir, path))).toEqual(Object.values(made));
  expect([git(dir, "show", "HEAD:crlf.csv"), git(dir, "status", "--porcelain")]).toEqual(["a\nb", ""]);
});

test("a tracked folder of a larger repository is refused, with the way to run it from the top", async () => {
  const top = repository(["x"], { "packages/shop/list.json": listOf(["a"]) });
  const dir = join(top, "packages/shop");
  await expect(project(dir, { featureList: "list.json" }).run()).rejects.toThrow(
    'featureList: "packages/shop/list.json"',
  );
  expect(has(dir, ".git")).toBe(false);
  expect((await project(top, { featureList: "packages/shop/list.json" }).run()).status).toBe("passed");
});

test("a repository that the harness makes commits no secrets, and does commit their examples", async () => {
  const dir = tempDir();
  for (const path of [".env", "api/.env.local", "prod.env", ".env.example"]) write(dir, path, "KEY=");
  write(dir, LIST, listOf(["a"]));
  await project(dir).run();
  expect([git(dir, "log", "--all", "--format=", "--name-only", "--", "*env*"), has(dir, ".env")]).toEqual([
    ".env.example",
    true,
  ]);
});

test.runIf(posix)("a missing sh is reported before any call to a planner or a generator", async () => {
  const [dir, empty, bin] = [repository(["a"], { "init.sh": "true" }), tempDir(), tempDir()];
  symlinkSync(which.sync("git"), join(bin, "git"));
  vi.stubEnv("PATH", bin);
  const { run, built } = project(dir);
  const planner = { plan: vi.fn() };
  await expect(run()).rejects.toMatchObject({ code: "MISSING_DEPENDENCY" });
  await expect(project(empty, { brief: "A shop", planner }).run()).rejects.toMatchObject({
    code: "MISSING_DEPENDENCY",
  });
  expect([built, planner.plan.mock.calls]).toEqual([[], []]);
  expect((await run({ init: false })).status).toBe("passed");
});

test.runIf(process.geteuid?.() === 0)("another user's repository works, as a volume in a container must", async () => {
  const dir = repository(["a"]);
  hook(dir, "pre-commit", "git status");
  execFileSync("chown", ["-R", "65534", dir]);
  expect((await project(dir).run()).status).toBe("passed");
  const { baseline } = await runOn(dir, [() => write(dir, "a.txt", "one"), () => write(dir, "a.txt", "two")]);
  expect([baseline, read(dir, "a.txt")]).toEqual([expect.stringMatching(/^git-/), "one"]);
});

test.runIf(optional("Git LFS", spawnSync("git", ["lfs", "version"]).status === 0, "Install git-lfs."))(
  "LFS files are committed as pointers, and restored whole",
  async () => {
    const dir = repository(["a"]);
    git(dir, "lfs", "install", "--local");
    git(dir, "lfs", "track", "*.bin");
    write(dir, "old.bin", "old content");
    commitAll(dir, "Use LFS");
    const build = () => [write(dir, "new.bin", "new content"), write(dir, "old.bin", "changed")];
    await project(dir).run({ build, judge: () => Promise.reject(new Error("Down")) });
    expect(read(dir, "old.bin")).toBe("old content");
    expect([(await project(dir).run()).status, read(dir, "new.bin")]).toEqual(["passed", "new content"]);
    expect(git(dir, "show", "HEAD:new.bin")).toContain("git-lfs");

    const { kept } = await runOn(dir, [() => {}, () => rmSync(join(dir, "new.bin"))]);
    expect([read(dir, "new.bin"), kept]).toEqual(["new content", undefined]);
  },
);
