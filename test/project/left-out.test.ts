import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { expect, test } from "vitest";
import { unhide } from "../../src/workspace/commits/hidden-files.js";
import { tempDir } from "../support/temp.js";
import { git, has, LIST, project, read, repository, write } from "./support.js";

// Made up.
const SECRET = "q7Zk2Lw9Xv4Tn8Rb";
const everyCommit = (dir: string): string => git(dir, "log", "--all", "-p");
const named = ({ kept }): string[] => kept.flatMap(({ message }) => /a secret: (.*)\.$/.exec(message)?.[1] ?? []);

test("a new file with a secret stays in place, is named once, and reaches no commit and no review", async () => {
  const dir = repository(["a", "b"]);
  write(dir, "mine.env", `A=${SECRET}`);
  const seen: boolean[] = [];
  const { run, tasks } = project(dir, {
    build: () => write(dir, "src/mail.js", `const apiKey = "${SECRET}";`),
    judge: async ({ repository }) => {
      seen.push(has(dir, "src/mail.js") || !(await repository.ignored()).includes("mine.env"));
    },
  });
  await run();
  const result = await run();
  expect([result.status, named(result)]).toEqual(["passed", ["mine.env", "src/mail.js"]]);
  expect([seen.includes(true), everyCommit(dir).includes(SECRET)]).toEqual([false, false]);
  expect(tasks[1]?.contract.constraints?.at(-1)).toMatch(/holds a secret.*\n.*\nsrc\/mail\.js\n/);
  expect(read(dir, "src/mail.js")).toContain(SECRET);
});

test("a file that gets its secret in a later attempt is left out too, and is committed once it has none", async () => {
  const dir = repository(["a", "b"]);
  const texts = ["token: none", `token: ${SECRET}`, "token: from-the-environment"];
  const build = () => {
    if (texts.length === 3) write(dir, "a.txt", "bad");
    write(dir, "mail.yml", texts.shift() as string);
  };
  const result = await project(dir, { build, limits: { maxAttempts: 2 } }).run();
  expect([result.status, everyCommit(dir).includes(SECRET)]).toEqual(["passed", false]);
  expect(git(dir, "log", "--format=%s", "--", "mail.yml")).toBe("Build feature b: Make b");
});

test("a folder's secrets are not in its first commit, and are not shown to the planner", async () => {
  const dir = tempDir();
  for (const path of [".env", "credentials.json"]) write(dir, path, SECRET);
  write(dir, "notes.txt", "plain");
  let existing = "";
  const plan = async (request) => {
    existing = request.existing;
    return { features: [{ category: "core", description: "Make a", steps: ["Open it"] }], done: true };
  };
  const result = await project(dir, { brief: "Make a", planner: { plan }, init: false }).run();
  expect([result.status, named(result), has(dir, LIST)]).toEqual(["passed", ["credentials.json", ".env"], true]);
  expect(existing).toContain("plain");
  expect(existing + everyCommit(dir)).not.toContain(SECRET);
});

test("what is saved in an ignored folder during a review is kept and reported, and mere copies are not", async () => {
  const dir = repository(["a"], { ".gitignore": "drafts/\ndist/\n" });
  const build = () => {
    for (const path of ["drafts/old.md", "drafts/same.md", "dist/app.js"]) write(dir, path, "first");
  };
  const saves = [{ "drafts/new/idea.md": "an idea", "drafts/old.md": "other", "drafts/same.md": "first" }];
  const judge = () => {
    for (const [path, text] of Object.entries({ ...saves.pop(), "dist/app.js": "first" })) write(dir, path, text);
  };
  const { status, kept } = await project(dir, { build, judge }).run();
  expect([status, kept.map(({ message }) => /path (\S+)/.exec(message)?.[1])]).toEqual(["passed", ["drafts"]]);
  const ref = kept[0]?.ref as string;
  expect([read(ref, "new/idea.md"), read(ref, "old.md"), has(ref, "same.md")]).toEqual(["an idea", "other", false]);
  expect(read(join(dir, "drafts"), "old.md")).toBe("first");
});

test("a test runner finds no test in what is hidden from a review, or kept after it", async () => {
  const dir = repository(["a"], { ".gitignore": "dist/\n" });
  const exitCodes = [];
  const runTests = () => exitCodes.push(spawnSync(process.execPath, ["--test"], { cwd: dir }).status);
  const build = () => write(dir, "dist/stale.test.js", "process.exit(1)");
  const judge = () => [exitCodes.length === 0 && runTests(), write(dir, "dist/late.test.js", "process.exit(1)")];
  const { kept } = await project(dir, { build, judge }).run();
  expect([has(dir, "dist/stale.test.js"), has(kept[0].ref, "late.test.js.kept")]).toEqual([true, true]);
  write(dir, "dist/stale.test.js", "");
  runTests();
  expect(exitCodes).toEqual([0, 0]);
});

test("puts back what a crash of an earlier release left hidden", async () => {
  const [state, dir] = [tempDir(), tempDir()];
  write(state, "hidden/paths.json", '["notes.txt"]');
  write(state, "hidden/0", "mine");
  await unhide(state, dir, async () => {});
  expect(read(dir, "notes.txt")).toBe("mine");
});

test("an ignored file is moved, not overwritten, when an earlier attempt has a file at its path", async () => {
  const dir = repository(["a"]);
  const steps = [
    () => write(dir, "data.csv", "first"),
    () => write(dir, "data.csv", `token: none\n${"sk-"}proj-${SECRET}`),
  ];
  const build = () => {
    write(dir, "a.txt", "bad");
    steps.shift()?.();
  };
  const { kept } = await project(dir, { build, limits: { maxAttempts: 2 } }).run();
  const places = [join(dir, "data.csv"), ...kept.map(({ ref }) => ref)].filter((path) => has(path, ""));
  expect(places.some((path) => read(path, "").includes(SECRET))).toBe(true);
});

test.skipIf(process.platform === "win32")(
  "no secret is committed with the notes, or shown in init.sh's log",
  async () => {
    const init = '. ./.env; test -f a.txt || { echo "refused $MAILER"; exit 1; }';
    const dir = repository(["a"], { ".gitignore": ".env\n", ".env": "MAILER=m41lPr0v1der88", "init.sh": init });
    const { run, tasks } = project(dir, { build: () => write(dir, "claude-progress.txt", `Used token=${SECRET}\n`) });
    expect((await run()).status).toBe("passed");
    expect(tasks[0]?.contract.constraints?.at(-1)).toContain("refused [redacted]");
    expect(git(dir, "show", "HEAD:claude-progress.txt")).toContain("Used token=[redacted]");
    expect(everyCommit(dir)).not.toContain(SECRET);
  },
);
