import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import fc from "fast-check";
import { runSprint } from "harness-kit";
import { describe, expect, test } from "vitest";
import { markTakeOver } from "../../src/stores/directory/takeover.js";
import { bytesOf, textOf } from "../../src/system/files/paths.js";
import { asOrdinaryUser } from "../crash/support.js";
import { project, repository } from "../project/support.js";
import { folderWith, git, has, read, repositoryWith, runOn, sprintOn, write } from "./support.js";

const latin1 = (dir: string) => Buffer.concat([Buffer.from(dir), Buffer.from("/r\xe9sum\xe9 \n.txt", "latin1")]);
const makeOddFiles = (dir: string) => {
  writeFileSync(latin1(dir), "paid for");
  write(dir, ":odd*", "paid for");
  execFileSync("mkfifo", [join(dir, "pipe")]);
};

test("any bytes survive as text, through JSON too", () => {
  const survives = (bytes: Uint8Array) => bytesOf(JSON.parse(JSON.stringify(textOf(Buffer.from(bytes))))).equals(bytes);
  const pieces = fc.oneof(fc.uint8Array({ maxLength: 3 }), fc.constant(Buffer.from("é𐂀")));
  fc.assert(
    fc.property(fc.array(pieces), (parts) => survives(Buffer.concat(parts))),
    { seed: 1, numRuns: 500 },
  );
});

describe.runIf(process.platform === "linux")("odd files block nothing", () => {
  test.each([folderWith, repositoryWith])("a name that is not UTF-8 is saved and restored (%#)", async (place) => {
    const dir = place();
    await runOn(dir, [makeOddFiles, () => [rmSync(latin1(dir)), rmSync(join(dir, ":odd*"))]]);
    expect([readFileSync(latin1(dir), "utf8"), read(dir, ":odd*"), has(dir, "pipe")]).toEqual([
      "paid for",
      "paid for",
      true,
    ]);
  });

  test("a project commits such a name, and a pipe in place of a file as its deletion", async () => {
    const dir = repository(["a"], { pipe: "was a file" });
    const build = () => [rmSync(join(dir, "pipe")), makeOddFiles(dir)];
    expect((await project(dir, { build }).run()).status).toBe("passed");
    expect(git(dir, "ls-files", "r*", "pipe")).toBe('"r\\351sum\\351 \\n.txt"');
  });

  test("a takeover copies them, and leaves one directory of output", async () => {
    let calls = 0;
    const step = (dir: string) =>
      ++calls < 3 && Promise.resolve(calls === 1 && makeOddFiles(dir)).then(() => Promise.reject(new Error("Down")));
    const options = sprintOn(undefined, [step], () => true);
    for (const _ of [1, 2]) await runSprint(options).then(() => markTakeOver(options.workDir));
    const { status, outputDir } = await runSprint(options);
    expect([status, readFileSync(latin1(outputDir), "utf8")]).toEqual(["passed", "paid for"]);
    expect(readdirSync(options.workDir).filter((name) => name.includes("output"))).toEqual(["output-3"]);
  });

  test("files and directories that the generator locked are saved, and come back locked", () =>
    asOrdinaryUser(async ({ workDir }) => {
      const lock = (dir: string) => {
        write(dir, "closed/locked.txt", "paid for", 0);
        chmodSync(join(dir, "closed"), 0o644);
      };
      const remove = (dir: string) => [
        chmodSync(join(dir, "closed"), 0o700),
        rmSync(join(dir, "closed"), { recursive: true }),
      ];
      const { outputDir } = await runSprint({ ...sprintOn(undefined, [lock, remove]), workDir });
      expect(statSync(join(outputDir, "closed")).mode & 0o777).toBe(0o644);
      chmodSync(join(outputDir, "closed"), 0o700);
      expect(statSync(join(outputDir, "closed/locked.txt"))).toMatchObject({ size: 8, mode: 0o100000 });
    }));

  test.runIf(process.geteuid?.() === 0)("another user's files are left where they are", () =>
    asOrdinaryUser(async ({ workDir }) => {
      const dir = join(dirname(workDir), "files");
      process.seteuid(0);
      write(dir, "root.txt", "private", 0o600);
      mkdirSync(join(dir, "volume"), { mode: 0o700 });
      chownSync(dir, 65534, 65534);
      process.seteuid(65534);
      const result = await runSprint({ ...sprintOn(dir, [() => write(dir, "a.txt", "1")], () => true), workDir });
      expect([result.status, readdirSync(dir)]).toEqual(["passed", ["a.txt", "root.txt", "volume"]]);
    }),
  );
});
