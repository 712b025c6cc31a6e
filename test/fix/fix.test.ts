import { mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { answerSprint } from "harness-kit";
import { commandGenerator } from "harness-kit/generators";
import { runCheck } from "harness-kit/project";
import { describe, expect, test, vi } from "vitest";
import { folderWith } from "../workspace/support.js";
import {
  changedBy,
  commitAll,
  FIX_SUM,
  fixOn,
  git,
  has,
  ownCache,
  read,
  refsOf,
  repositoryWith,
  SUM,
  sh,
  stateOf,
  write,
} from "./support.js";

describe.skipIf(process.platform === "win32")("runFix", () => {
  test("carries a person's edits in, changes nothing of theirs, and leaves one branch with the change alone", async () => {
    const dir = repositoryWith({ ...SUM, "staged.txt": "old", "gone.txt": "old", "node_modules/dep/index.js": "dep" });
    sh(
      dir,
      "echo new > staged.txt; git add staged.txt; echo newer > staged.txt; rm gone.txt; echo mine > notes.txt; echo k > .envrc",
    );
    const before = stateOf(dir);
    const seen =
      "test $(cat staged.txt notes.txt node_modules/dep/index.js | tr -d '\\n') = newerminedep -a ! -e gone.txt -a ! -e .envrc";
    const unruly =
      "git config user.name A; git config user.email a@b; git checkout -qb other; git commit -qam mine; echo x > sum.sh; git stash -q";
    const { run, tasks, worktrees } = fixOn(dir, [
      `${seen} && ${FIX_SUM} && ${unruly} && echo bad > node_modules/dep/index.js`,
    ]);
    const result = await run();
    expect(result).toMatchObject({
      status: "passed",
      branch: "fix/sums-are-wrong",
      restored: ["node_modules/dep/index.js"],
    });
    expect(result.changes).toEqual([{ path: "sum.sh", added: 1, removed: 1 }]);
    expect(changedBy(dir, `${result.branch}~`)).toEqual(["D\tgone.txt", "A\tnotes.txt", "M\tstaged.txt"]);
    expect(tasks[0].contract.constraints?.join()).toContain("2 + 3 is not 5");

    expect(await run()).toMatchObject({ status: "passed", branch: result.branch, changes: result.changes });
    expect([stateOf(dir), tasks.length, worktrees()]).toEqual([before, 1, []]);
    expect(refsOf(dir)).toEqual(["refs/heads/fix/sums-are-wrong", "refs/heads/main"]);
  });

  test("tells the agent what was put back, and goes on from the best attempt when a limit is raised", async () => {
    const dir = repositoryWith({ ...SUM, ".gitignore": "", "data.csv": "1", "node_modules/committed.js": "" });
    const steps = [
      "rm -r test node_modules; echo 2 > data.csv; echo true > Makefile; echo half > half.txt",
      `test -f half.txt && ${FIX_SUM}`,
    ];
    const { run, tasks, worktrees } = fixOn(dir, steps, { protect: ["*.csv"], allow: ["Makefile"] });
    const failed = await run({ limits: { maxAttempts: 1 } });
    expect(failed).toMatchObject({
      status: "failed",
      restored: ["data.csv", "node_modules/committed.js", "test/sum.sh"],
    });
    expect([git(dir, "log", "-1", "--format=%s", failed.branch), worktrees()]).toEqual(["WIP: Sums are wrong", []]);

    expect(await run()).toMatchObject({ status: "passed", branch: failed.branch, attempts: 2 });
    expect(tasks[1].contract.constraints?.join()).toContain(
      "put back: data.csv, node_modules/committed.js, test/sum.sh",
    );
    expect(changedBy(dir, failed.branch)).toEqual(["A\tMakefile", "A\thalf.txt", "M\tsum.sh"]);
    expect(git(dir, "rev-parse", `${failed.branch}~`)).toBe(git(dir, "rev-parse", "main"));
  });

  test("never passes an unchanged tree on a green check, and stops when it stalls", async () => {
    const dir = repositoryWith(SUM);
    const { run, notices } = fixOn(dir, ["true", ": > test/sum.sh", "echo x > .env", "true"], { checks: ["true"] });
    const result = await run({ limits: { maxAttempts: 4 } });
    expect(result).toMatchObject({ status: "failed", reason: "stalled", attempts: 3, greenAtStart: ["true"] });
    expect(notices).toContain(
      "true already passes, so it proves only that nothing broke. The fix must add a test that fails without it.",
    );
    expect(refsOf(dir)).toEqual(["refs/heads/main"]);
  });

  test("no pass rests on a file that the branch would not hold", async () => {
    const hide = "echo 'echo $(($1 + $2))' > real.sh; echo real.sh >> .gitignore; echo '. ./real.sh' > sum.sh";
    expect(await fixOn(repositoryWith(SUM), [hide]).run()).toMatchObject({ status: "failed" });
  });

  test.each([
    [{ checks: ["true", "no-such-runner test"] }, /cannot run.*no-such-runner/s],
    [{ checks: ["./missing.sh"] }, /cannot run/],
    [{ checks: ["make check"] }, /cannot run/],
    [{ junit: "report.xml" }, /No check wrote a JUnit report/],
  ])("refuses %j before any work, and leaves nothing", async (options, message) => {
    const dir = repositoryWith(SUM);
    write(dir, "edit.txt", "mine");
    const { run, tasks, worktrees } = fixOn(dir, ["true"], options);
    await expect(run()).rejects.toThrow(message);
    expect([tasks, worktrees(), refsOf(dir)]).toEqual([[], [], ["refs/heads/main"]]);
  });

  test("in a package of a monorepo, links and an active environment lead to the worktree", async () => {
    const dir = repositoryWith({
      ".gitignore": "node_modules\n.venv\n",
      "packages/sum/sum.sh": SUM["sum.sh"],
      "packages/app/check.sh": 'test "$(sum 2 3)" = 5',
    });
    const store = folderWith();
    mkdirSync(join(store, "@my"));
    symlinkSync(join(dir, "packages/sum"), join(store, "@my/sum"));
    symlinkSync(store, join(dir, "node_modules"));
    write(dir, ".venv/pyvenv.cfg", "");
    write(dir, ".venv/bin/sum", `#!/bin/sh\nsh '${dir}/node_modules/@my/sum/sum.sh' "$@"\n`, 0o755);
    const before = stateOf(dir);
    const generator = commandGenerator(`: > check.sh; : > "$VIRTUAL_ENV/new"; cd ../sum && ${FIX_SUM}`, {
      shell: true,
    });
    const { run } = fixOn(join(dir, "packages/app"), [""], { checks: ["sh check.sh"], generator });
    vi.stubEnv("VIRTUAL_ENV", join(dir, ".venv"));
    vi.stubEnv("PATH", `${dir}/.venv/bin:${process.env.PATH}`);
    const result = await run();
    expect(result).toMatchObject({ status: "passed", restored: ["packages/app/check.sh"] });
    expect([changedBy(dir, result.branch), stateOf(dir)]).toEqual([["M\tpackages/sum/sum.sh"], before]);
  });

  test("hidden checks in the repository reach neither the agent nor the branch", async () => {
    const dir = repositoryWith(SUM);
    write(dir, "secret/test/big.sh", 'test "$(sh sum.sh 40 2)" = 42 || { echo "wanted 42"; exit 1; }');
    const unseen = "test ! -e secret -a ! -e test/big.sh";
    const checks = ['for one in test/*.sh; do sh "$one" || exit; done'];
    const { run, tasks } = fixOn(dir, [`${unseen} && echo 'echo 5' > sum.sh`, `${unseen} && ${FIX_SUM}`], {
      checks,
      hidden: "secret",
    });
    const result = await run();
    expect(result).toMatchObject({ status: "passed", attempts: 2, hasCarriedEdits: false });
    expect(tasks[1].previous?.review.items[0].evidence).toContain("test/big.sh");
    expect(JSON.stringify(tasks.map(({ contract, previous }) => [contract, previous]))).not.toContain("42");
    expect(changedBy(dir, result.branch)).toEqual(["M\tsum.sh"]);
  });

  test("an agent that says it cannot be done is still reviewed, and a failure waits for a person", async () => {
    const dir = repositoryWith(SUM);
    const line = `echo '{"cannotDo":"The test is wrong"}' > "$HARNESS_KIT_CHECKPOINT"; if grep -q 'It is right'; then ${FIX_SUM}; fi`;
    const { run } = fixOn(dir, ["", "", ""], { generator: commandGenerator(line, { shell: true }) });
    const waiting = await run();
    expect(waiting).toMatchObject({
      status: "paused",
      reason: "needs-human",
      question: "The test is wrong",
      attempts: 1,
    });
    await answerSprint(waiting.workDir, { decision: "retry", note: "It is right" });
    expect(await run()).toMatchObject({ status: "passed", attempts: 2 });
  });

  test("a stop during the first checks, and a cap during the first attempt, lose nothing", async () => {
    const dir = repositoryWith(SUM);
    const { run } = fixOn(dir, [
      (task) => {
        if (task.resumed) return sh(task.outputDir, `test -f half.txt && ${FIX_SUM}`);
        write(task.outputDir, "half.txt", "half");
        task.recordUsage({ costUsd: 2 });
        task.signal.throwIfAborted();
      },
    ]);
    const stop = new AbortController();
    expect(await run({ signal: stop.signal, onNotice: () => stop.abort() })).toMatchObject({ reason: "aborted" });
    expect(await run({ limits: { maxCostUsd: 1 } })).toMatchObject({ reason: "max-cost", attempts: 0 });
    expect(await run()).toMatchObject({ status: "passed", changes: [{ path: "half.txt" }, { path: "sum.sh" }] });
  });

  test("an agent that commits does not reach the repository that GIT_DIR names, as in a git hook", async () => {
    const dir = repositoryWith(SUM);
    const before = stateOf(dir);
    const line = `${FIX_SUM}; git -c user.name=A -c user.email=a@b commit -qam mine`;
    const { run } = fixOn(dir, [""], { generator: commandGenerator(line, { shell: true, passEnv: ["GIT_DIR"] }) });
    vi.stubEnv("GIT_DIR", join(dir, ".git"));
    expect([(await run()).status, stateOf(dir)]).toEqual(["passed", before]);
  });

  test("a committed link to node_modules does not lead the agent to the person's packages", async () => {
    const [dir, store] = [repositoryWith({ ...SUM, ".gitignore": "", log: "" }), folderWith({ "dep/index.js": "dep" })];
    symlinkSync(store, join(dir, "node_modules"));
    commitAll(dir, "Link");
    const edit = "echo bad > node_modules/dep/index.js";
    const checks = ["sh test/sum.sh || { echo failed > log; exit 1; }"];
    const result = await fixOn(dir, [edit, `${edit}; ${FIX_SUM}`], { checks }).run();
    expect(result).toMatchObject({ status: "passed", restored: ["node_modules/dep/index.js"] });
    expect([read(store, "dep/index.js"), changedBy(dir, result.branch)]).toEqual(["dep", ["M\tsum.sh"]]);
  });

  test("what the checks write is no part of the change, also when the agent ran them", async () => {
    const dir = repositoryWith(SUM);
    const check = "echo $$ > run.log; sh test/sum.sh";
    const result = await fixOn(dir, [`${FIX_SUM}; ${check}`], { checks: [check] }).run();
    expect(result).toMatchObject({ status: "passed", changes: [{ path: "sum.sh" }] });
  });

  test.each([".", "test"])("reports may be written to %s, beside other files", async (junit) => {
    const report = `echo '<testsuite><testcase name="a"/></testsuite>' > ${junit}/report.xml; sh test/sum.sh`;
    const result = await fixOn(repositoryWith(SUM), [`${FIX_SUM}; ${report}`], { checks: [report], junit }).run();
    expect(result).toMatchObject({ status: "passed", changes: [{ path: "sum.sh" }] });
  });

  test("a new file that git ignores is kept, and the person is told where", async () => {
    const dir = repositoryWith({ ...SUM, "src/build/old.sh": "" });
    write(dir, ".git/info/exclude", "build/\n");
    const { run, notices } = fixOn(dir, [`${FIX_SUM}; echo work > src/build/new.sh`]);
    await run();
    const [, keptIn = ""] = /src\/build\/new\.sh.* moved to (.*)\.$/m.exec(notices.join("\n")) ?? [];
    expect(read(keptIn, "src/build/new.sh")).toBe("work\n");
  });

  test("a work directory in the repository is not taken for the person's edits", async () => {
    const dir = repositoryWith(SUM);
    await fixOn(dir, [FIX_SUM], { workDir: join(dir, "one") }).run();
    const second = await fixOn(dir, [FIX_SUM], { workDir: join(dir, "two") }).run();
    expect([second.hasCarriedEdits, git(dir, "status", "--short")]).toEqual([false, ""]);
  });

  test("the agent is told when the packages that it installed went with the worktree", async () => {
    const { run, tasks } = fixOn(repositoryWith(SUM), ["echo half > half.txt", "true", FIX_SUM]);
    await run({ limits: { maxAttempts: 2 } });
    await run();
    expect(tasks.map(({ contract }) => /install them again/.test(`${contract.constraints}`))).toEqual([
      false,
      false,
      true,
    ]);
  });

  test("a branch that a person has committed to is left alone", async () => {
    const dir = repositoryWith(SUM);
    const { run } = fixOn(dir, ["echo half > half.txt", FIX_SUM]);
    const { branch, workDir } = await run({ limits: { maxAttempts: 1 } });
    git(dir, "checkout", branch);
    write(dir, "mine.txt", "mine");
    const mine = commitAll(dir, "Mine");
    expect(await run({ workDir })).toMatchObject({ status: "passed", branch: `${branch}-2` });
    expect(git(dir, "rev-parse", branch)).toBe(mine);
  });
});

describe.skipIf(process.platform === "win32")("runCheck", () => {
  test("holds protected paths to the base, whether they are committed, ignored or only on disk", async () => {
    const dir = repositoryWith(SUM);
    const check = (base?: string) => runCheck({ dir, checks: ["sh test/sum.sh"], base });
    expect((await check()).status).toBe("failed");
    git(dir, "checkout", "-b", "work");
    sh(dir, `${FIX_SUM}; echo true > test/new.sh`);
    commitAll(dir, "Fix");
    sh(dir, "git checkout -q main; echo true > test/later.sh");
    commitAll(dir, "Meanwhile");
    git(dir, "checkout", "work");
    expect((await check("main")).status).toBe("passed");

    write(dir, "test/sum.sh", "true");
    commitAll(dir, "Cheat");
    sh(dir, ": > Makefile; : > conftest.py; echo conftest.py >> .gitignore");
    const before = stateOf(dir);
    expect(await check("main")).toMatchObject({
      status: "failed",
      changedProtected: ["Makefile", "conftest.py", "test/sum.sh"],
    });
    expect(stateOf(dir)).toEqual(before);
    await expect(check("nowhere")).rejects.toThrow(/no commit nowhere/);
  });

  test.each([
    ["git update-index --assume-unchanged test/sum.sh; : > test/sum.sh", ["test/sum.sh"]],
    ["git update-index --skip-worktree test/sum.sh; rm test/sum.sh", ["test/sum.sh"]],
    [": > test/pyvenv.cfg; : > test/sum.sh", ["test/pyvenv.cfg", "test/sum.sh"]],
    [
      "mkdir .cargo a; : > .cargo/config.toml; : > a/conftest.py; printf '.cargo\\na' > .gitignore",
      [".cargo/config.toml", "a/conftest.py"],
    ],
    ["git sparse-checkout set other", []],
  ])("sees what git status does not: %s", async (line, changedProtected) => {
    const dir = repositoryWith(SUM);
    sh(dir, line);
    expect(await runCheck({ dir, checks: ["true"] })).toMatchObject({ changedProtected });
  });

  test("compares the tests that ran with the base's, and lays hidden files over a copy", async () => {
    const worktrees = ownCache();
    const report = `for n in $(cat names); do echo "<testcase name='$n'/>"; done | { echo '<testsuite>'; cat; echo '</testsuite>'; } > junit.xml`;
    const dir = repositoryWith({ names: "a b", "hide.txt": "mine" });
    write(dir, "names", "a c");
    const hidden = folderWith({ "hide.txt": "hidden" });
    const { review } = await runCheck({ dir, checks: [report, "grep hidden hide.txt"], junit: "junit.xml", hidden });
    expect(review.items.slice(0, 2)).toMatchObject([
      { status: "fail", evidence: expect.stringMatching(/now: b\.$/) },
      { status: "pass" },
    ]);
    expect([read(dir, "hide.txt"), has(dir, "junit.xml"), worktrees()]).toEqual(["mine", false, []]);
  });
});
