import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { batchOf, gate, ids } from "../batch/support.js";
import { tempDir } from "../support/temp.js";
import { contract, folderWith, has, runOn, write } from "./support.js";

const passes = () => true;

/** A sprint that stays in its generation until `finish`. */
async function holding(dir: string) {
  const [begun, mayEnd] = [gate(), gate()];
  const running = runOn(dir, [() => begun.open() ?? mayEnd.opened], passes);
  await begun.opened;
  return () => mayEnd.open() ?? running;
}

test("a second sprint in, above or below a running one's outputDir is refused, and may run once that has ended", async () => {
  const top = folderWith();
  const dir = join(top, "site");
  const finish = await holding(dir);
  for (const other of [dir, top, join(dir, "blog")]) {
    const refusal = { code: "WORKDIR_LOCKED", message: expect.stringContaining("its own outputDir") };
    await expect(runOn(other, [() => write(top, "ran", "")], passes)).rejects.toMatchObject(refusal);
  }
  expect([
    has(top, "ran"),
    (await runOn(join(top, "site-2"), [(own) => write(own, "a.txt", "")], passes)).status,
  ]).toEqual([false, "passed"]);
  await finish();
  expect((await runOn(dir, [() => {}], passes)).status).toBe("passed");
});

test("so is one in another process", async () => {
  const outputDir = folderWith();
  const finish = await holding(outputDir);
  const script = `import { check, runSprint } from "harness-kit";
    const roles = { generator: { generate: async () => ({ output: null }) }, evaluator: check(() => true) };
    await runSprint({ ...${JSON.stringify({ workDir: tempDir(), outputDir, contract })}, ...roles })
      .catch(({ code }) => console.log(code));`;
  const { stdout } = await execa(process.execPath, ["--input-type=module", "-e", script], { cwd: import.meta.dirname });
  await finish();
  expect(stdout).toBe("WORKDIR_LOCKED");
});

test("batch items that share one are errored, and not waited for", async () => {
  const outputDir = folderWith();
  const refused = gate();
  const onResult = ({ status }) => status === "errored" && refused.open();
  const { run } = batchOf({ options: () => ({ outputDir }), work: () => refused.opened, onResult });
  expect((await run(ids(2))).counts).toMatchObject({ passed: 1, errored: 1 });
});

test("a step may run a sprint of its own on the files that it was given", async () => {
  const dir = folderWith();
  const inner = () => runOn(dir, [() => write(dir, "a.txt", "1")], passes);
  expect((await runOn(dir, [inner], () => has(dir, "a.txt"))).status).toBe("passed");
});
