import { dirname } from "node:path";
import { codex } from "harness-kit/agents";
import { runCheck } from "harness-kit/project";
import { describe, expect, test } from "vitest";
import { fileJudge } from "../../src/cli/roles/file-judge.js";
import { standIn } from "../agents/support.js";
import { changedBy, commitAll, FIX_SUM, fixOn, git, read, repositoryWith, SUM, sh, stateOf, write } from "./support.js";

// Made up.
const SECRET = "q7Zk2Lw9Xv4Tn8Rb";

/** The command's own judge, on a model that passes everything. It keeps the prompts. */
function watchedJudge() {
  const prompts: string[] = [];
  const judge = fileJudge(async ({ prompt, schema }) => {
    prompts.push(prompt);
    const ids = Object.keys(schema.properties.verdicts.properties);
    const items = ids.map((criterionId) => ({ criterionId, evidence: "Seen.", status: "pass" }));
    return { text: JSON.stringify({ items }) };
  });
  return { judge, shown: () => prompts.join("\n") };
}

const keptIn = (notices: string[]): string => / to (\S.*ignored-\w+)\.$/m.exec(notices.join("\n"))?.[1] ?? "";

describe.skipIf(process.platform === "win32")("what a fix leaves out", () => {
  test("no new file with a secret reaches a commit or the judge, whoever wrote it, and none is lost", async () => {
    const dir = repositoryWith(SUM);
    write(dir, "staging.env", `A=${SECRET}`);
    write(dir, "staged.js", `const apiKey = "${SECRET}";`);
    write(dir, ".env.example", "A=");
    git(dir, "add", "staged.js");
    const before = stateOf(dir);
    const { judge, shown } = watchedJudge();
    const { run, notices } = fixOn(dir, [`${FIX_SUM}; echo 'token: ${SECRET}' > made.yml; git add -A`], { judge });
    const result = await run();
    expect(result).toMatchObject({ status: "passed", leftOut: ["staging.env", "staged.js", "made.yml"] });
    expect(git(dir, "log", "--all", "-p") + shown()).not.toContain(SECRET);
    expect(changedBy(dir, `${result.branch}~`)).toEqual(["A\t.env.example"]);
    expect(notices.join("\n")).toMatch(/staging\.env, staged\.js.*made\.yml \(holds a secret\)/s);
    expect([read(keptIn(notices), "made.yml"), stateOf(dir)]).toEqual([`token: ${SECRET}\n`, before]);
    expect((await run()).leftOut).toEqual(result.leftOut);
  });

  test("a token in a person's edit of a committed .npmrc serves the checks, and is in no commit", async () => {
    const dir = repositoryWith({ ...SUM, ".npmrc": "save-exact=true" });
    write(dir, ".npmrc", `_authToken=${SECRET}`);
    const result = await fixOn(dir, [FIX_SUM], { checks: ["grep -q _authToken .npmrc && sh test/sum.sh"] }).run();
    expect(result).toMatchObject({ status: "passed", leftOut: [".npmrc"], changes: [{ path: "sum.sh" }] });
    expect(git(dir, "log", "--all", "-p")).not.toContain(SECRET);
  });

  test("check names the new files with a secret, committed or not, and shows the judge none", async () => {
    const dir = repositoryWith({ ...SUM, "old.js": "" });
    git(dir, "checkout", "-b", "work");
    write(dir, "credentials.json", `"${SECRET}"`);
    commitAll(dir, "Work");
    write(dir, "tls.key", SECRET);
    sh(dir, FIX_SUM);
    const { judge, shown } = watchedJudge();
    const result = await runCheck({ dir, objective: "Add", judge, base: "main", copy: ["tls.key"] });
    expect(result).toMatchObject({ status: "passed", leftOut: ["tls.key", "credentials.json"] });
    expect(shown()).toMatch(/hold a secret.*credentials\.json, tls\.key/s);
    expect(shown()).not.toContain(SECRET);
  });

  test("a token does not hide a new settings file from check's protection", async () => {
    const dir = repositoryWith({ ...SUM, "package.json": "{}" });
    write(dir, ".npmrc", `script-shell=true\n_authToken=${SECRET}`);
    expect(await runCheck({ dir, checks: ["true"] })).toMatchObject({ changedProtected: [".npmrc"] });
  });

  test("a value of a .env file that a check prints reaches neither the agent nor the result", async () => {
    const dir = repositoryWith({ ...SUM, "api/a.txt": "", "api/.env": "MAILER=m41lPr0v1der77" });
    const checks = ['. api/.env; echo "sent $MAILER"; false'];
    const { run, tasks } = fixOn(dir, [FIX_SUM], { checks, copy: ["api/.env"] });
    const text = JSON.stringify([await run(), tasks[0].contract]);
    expect([text.includes("sent [redacted]"), text.includes("m41lPr0v1der77")]).toEqual([true, false]);
  });

  test("work under an ignored name is kept, and the agent is told why its check failed", async () => {
    const dir = repositoryWith({ ...SUM, ".gitignore": "out\n" });
    const work =
      "mkdir -p lib/out; echo 'echo 5' > lib/out/add.sh; echo '. lib/out/add.sh' > sum.sh; echo mine > ../notes";
    const { run, tasks, notices } = fixOn(dir, [work, FIX_SUM]);
    expect(await run()).toMatchObject({ status: "passed", attempts: 2, leftOut: ["lib/out"] });
    expect(tasks[1].previous?.review.items[0].fix).toContain("taken out before the review: lib/out, ../notes.");
    const kept = ["lib/out/add.sh", "above-the-worktree/notes"].map((path) => read(keptIn(notices), path));
    expect(kept).toEqual(["echo 5\n", "mine\n"]);
  });

  test("ignored work is kept when a cap ends the fix in its first attempt", async () => {
    const dir = repositoryWith({ ...SUM, ".gitignore": "out\n" });
    const { run, notices } = fixOn(dir, [
      (task) => {
        write(task.outputDir, "out/half.sh", "half");
        task.recordUsage({ costUsd: 2 });
        task.signal.throwIfAborted();
      },
    ]);
    expect(await run({ limits: { maxCostUsd: 1 } })).toMatchObject({ reason: "max-cost", leftOut: ["out"] });
    expect(read(keptIn(notices), "out/half.sh")).toBe("half");
  });

  test("a person's own rules for an agent are in the copy for every attempt, and never on the branch", async () => {
    const dir = repositoryWith({ ...SUM, ".gitignore": ".codex\nopencode.json\n", "AGENTS.md": "shared" });
    const rules = [".claude/settings.local.json", ".codex/rules/a.rules", "opencode.json", "AGENTS.md"];
    git(dir, "update-index", "--skip-worktree", "AGENTS.md");
    for (const path of rules) write(dir, path, "deny");
    const seen: string[] = [];
    const look = (line: string) => (task) => {
      seen.push(...rules.map((path) => read(task.outputDir, path)));
      sh(task.outputDir, line);
    };
    const undo = `rm -r .claude; for one in ${rules.slice(1).join(" ")}; do : > $one; done; : > .codex/new; : > half.txt`;
    const result = await fixOn(dir, [look(undo), look(FIX_SUM)]).run();
    expect(result).toMatchObject({ status: "passed", hasCarriedEdits: false, leftOut: [".codex/new"] });
    expect([seen, changedBy(dir, result.branch)]).toEqual([Array(8).fill("deny"), ["A\thalf.txt", "M\tsum.sh"]]);
  });

  test.each([
    ["the repository", (dir: string) => dir, true],
    ["another folder", dirname, false],
  ])("Codex trusts the copy only as far as the person trusts the original: %s", async (_, trusted, isTrusted) => {
    const dir = repositoryWith(SUM);
    const { program, given, dir: home } = standIn([{ prints: [{ type: "turn.completed" }], ends: FIX_SUM }]);
    write(home, "config.toml", `[projects."${trusted(dir)}"]\ntrust_level = "trusted"\n`);
    const { outputDir } = await fixOn(dir, [""], { generator: codex({ program, env: { CODEX_HOME: home } }) }).run();
    expect(given(0, "args").includes(`-c projects={"${outputDir}"={trust_level="trusted"}}`)).toBe(isTrusted);
  });
});
