import { appendFileSync, mkdirSync, renameSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { command, junit } from "harness-kit/evaluators";
import { describe, expect, test } from "vitest";
import { posix } from "../process/support.js";
import { tempDir } from "../support/temp.js";
import { dirWith, judge } from "./support.js";

const shell = { shell: true };

describe.runIf(posix)("the version of a program's check", () => {
  test.each([
    ["an argument", (dir) => command("sh", [`${dir}/my rules/check.sh`])],
    ["a quoted word", (dir) => command(`true&&sh "${dir}/my rules/check.sh"|cat`, shell)],
    ["a line for sh", (dir) => command("sh", ["-c", `sh '${dir}/my rules/check.sh'`])],
    ["an option's value", (dir) => junit("runner", [`--config=${dir}/my rules/check.sh`])],
    ["a variable", (dir) => command('sh "$TOP/my rules/check.sh"', { ...shell, env: { TOP: dir } })],
    ["its folder", (dir) => junit("runner", [`${dir}/my rules`])],
    ["a pattern", (dir) => junit("runner", [`${dir}/my rules/*.sh`])],
    ["a path after cd", (dir) => command(`cd ${dir} && sh my\\ rules/check.sh`, shell)],
    ["a relative path", () => command("sh", ["../../my rules/check.sh"])],
    ["its bare name", (dir) => command("check.sh", { env: { PATH: `${dir}/my rules` } })],
  ])("changes with a script that is named by %s", (_, make) => {
    const dir = dirWith({ "work/output/a.js": "" });
    mkdirSync(join(dir, "my rules"));
    writeFileSync(join(dir, "my rules/check.sh"), "#!/bin/sh\n", { mode: 0o755 });
    const version = (work = "work") => make(dir).version({ outputDir: join(dir, work, "output") });
    const first = version();
    renameSync(join(dir, "work"), join(dir, "moved"));
    appendFileSync(join(dir, "moved/output/a.js"), "work");
    expect(version("moved")).toBe(first);
    appendFileSync(join(dir, "my rules/check.sh"), "exit 1\n");
    expect(version("moved")).not.toBe(first);
  });

  test("changes with its options and its input function", () => {
    const options = [{}, { env: { STRICT: "1" } }, { input: (text) => text }, { input: (text) => text.trim() }];
    const versions = options.map((given) => command("check", given).version({ outputDir: "/no/such/directory" }));
    expect(new Set(versions).size).toBe(options.length);
  });

  test("stays the same when the check writes its reports and logs, or changes the work", async () => {
    const dir = dirWith({ "tests/check.sh": 'for f in "$@"; do echo $$ > "$f"; done; echo $$ > $0.result' });
    const line = `sh ${dir}/tests/check.sh ${dir}/run.log ${dir}/report.xml own.js | tee -a ${dir}/seen > ${dir}/last`;
    const check = command(
      `${line}; ls ${dir}/tests 2>>${dir}/errors; : --junitxml=${dir}/tests/check.sh.result`,
      shell,
    );
    const where = { outputDir: tempDir() };
    const before = check.version(where);
    expect((await judge(check, "", where)).status).toBe("pass");
    expect(check.version(where)).toBe(before);
  });
});
