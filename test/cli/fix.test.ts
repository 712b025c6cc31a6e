import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { changedBy, commitAll, FIX_SUM, git, read, refsOf, SUM, sh, write } from "../fix/support.js";
import { tempDir } from "../support/temp.js";
import { folderWith } from "./support.js";

function repositoryWith(files: Record<string, string>) {
  const folder = folderWith({}, { XDG_CACHE_HOME: tempDir() });
  for (const [path, text] of Object.entries(files)) write(folder.cwd, path, text);
  git(folder.cwd, "init", "-b", "main");
  commitAll(folder.cwd, "Start");
  return folder;
}

describe.skipIf(process.platform === "win32")("in a repository", () => {
  test("fix goes on after a kill, its next command applies the change, and check agrees", async () => {
    const { cwd, cli } = repositoryWith({ ...SUM, "task.md": "Sums are wrong.\n\n## Criteria\n- They add up\n" });
    write(cwd, "mine.txt", "uncommitted");
    const begun = join(tempDir(), "begun");
    const agent = `test -f half.txt || { : > half.txt; : > test/sum.sh; : > ${begun}; sleep 60; }; ${FIX_SUM}`;
    const review = ["--check", "sh test/sum.sh", "--check", "test -f mine.txt", "--no-judge"];
    const killed = cli("fix", "task.md", "--agent", agent, ...review);
    await vi.waitUntil(() => existsSync(begun), { timeout: 30_000, interval: 20 });
    killed.child.kill("SIGKILL");
    await killed;

    const { code, stdout } = await cli("fix", "task.md", "--agent", agent, ...review, "--json");
    const { status, branch, restored, next, outputDir } = JSON.parse(stdout);
    expect([code, status, restored, existsSync(outputDir)]).toEqual([0, "passed", ["test/sum.sh"], false]);
    expect([changedBy(cwd, branch), refsOf(cwd).length]).toEqual([["A\thalf.txt", "M\tsum.sh"], 2]);
    expect(await cli("check", ...review)).toMatchObject({
      code: 1,
      stdout: expect.stringContaining("| 2 + 3 is not 5"),
    });
    sh(cwd, next[1].command);
    expect((await cli("check", ...review)).code).toBe(0);
  });

  test("project puts back the check's script, passes no unchanged tree, and refuses a second brief", async () => {
    const { cwd, cli } = repositoryWith({
      "ok.sh": "true",
      "feature_list.json": '[{ "id": "a", "description": "Add a" }]',
    });
    const agent = 'echo "exit 0" > ok.sh; test $HARNESS_KIT_ATTEMPT = 1 || echo a > a.txt';
    const flags = ["--agent", agent, "--check", "sh ok.sh", "--no-judge"];
    const { code, stdout } = await cli("project", ".", ...flags);
    expect(stdout).toMatch(/put back: ok\.sh.*No file was changed.*Project passed/s);
    expect([code, read(cwd, "ok.sh")]).toEqual([0, "true"]);
    const second = await cli("project", ".", "--brief", "Add b", ...flags);
    expect(second).toMatchObject({ code: 2, stderr: expect.stringContaining("--brief would not be built") });
  });

  test("run does not pass on the tests of the package that its work directory lies in", async () => {
    const { cli } = folderWith({
      "task.md": "Add.\n\n## Criteria\n- It adds\n",
      "package.json": '{ "scripts": { "test": "true" } }',
    });
    const ran = await cli(
      "run",
      "--agent",
      "mkdir a",
      "--check",
      "cd a && npm -s test",
      "--no-judge",
      "--max-attempts",
      "1",
    );
    expect(ran).toMatchObject({ code: 1, stdout: expect.stringContaining("The work has no package.json") });
  });
});
