import { spawnSync } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, rmSync, statfsSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { readSprint, runSprint } from "harness-kit";
import { scriptedEvaluator, scriptedGenerator, stopAt } from "harness-kit/testing";
import { describe, expect, it, onTestFinished } from "vitest";
import { tempDir } from "../support/temp.js";
import { runChild } from "./kills.js";
import { outcomeOf, sprintOptions } from "./sprint.mjs";
import { asOrdinaryUser, eventsOf, read } from "./support.js";

async function expectResumeToMatch(workDir, undisturbed) {
  const events = await eventsOf(workDir).catch(() => []);
  const journalled = events.map(({ type, attempt }) => `${type.replace(/-(finished|held)$/, "")} ${attempt}`);
  const report = ({ step }) => expect(journalled).not.toContain(step);
  expect(outcomeOf(await runSprint(sprintOptions(workDir, "passes", { report })))).toEqual(undisturbed);
}

describe.skipIf(process.platform === "win32")("a full disk", () => {
  it("ends the call clearly wherever the room runs out, and loses nothing", async ({ skip }) => {
    const disk = tempDir();
    const mounted = spawnSync("mount", ["-t", "tmpfs", "-o", "size=512k", "tmpfs", disk]).status === 0;
    skip(!mounted, "Mounting a tmpfs is not allowed here; the next test stands in for this one.");
    onTestFinished(() => void spawnSync("umount", [disk]));
    const [workDir, filler] = [join(disk, "work"), join(disk, "filler")];
    const undisturbed = outcomeOf(await runSprint(sprintOptions(workDir, "passes")));

    let failures = 0;
    for (let blocks = 0; ; blocks++) {
      rmSync(workDir, { recursive: true });
      const { bavail, bsize } = statfsSync(disk);
      writeFileSync(filler, Buffer.alloc((bavail - blocks) * bsize));
      const ended = await runSprint(sprintOptions(workDir, "passes")).catch((error) => error);
      rmSync(filler);
      if (ended.status === "passed") break;
      // The generator and the evaluator write files too, and may be the first to find no room.
      expect(ended.code ?? ended.status).toMatch(/^(WORKDIR_UNWRITABLE|paused)$/);
      expect((ended.error ?? ended).message).toContain("ENOSPC");
      await expectResumeToMatch(workDir, undisturbed);
      failures++;
    }
    expect(failures).toBeGreaterThan(5);
  });

  it("is survived when it tears a line of the journal", async () => {
    const workDir = tempDir();
    const undisturbed = outcomeOf(await runSprint(sprintOptions(tempDir(), "passes")));
    // The first limit stops the generator's own file; the journal then grows until it meets the second.
    const { result } = await runChild({ workDir, ending: "passes" }, { limitFileBlocks: "4" });
    expect(result.error.message).toContain("EFBIG");
    const { error } = await runChild({ workDir, ending: "passes" }, { limitFileBlocks: "4" });
    expect(error).toMatchObject({ code: "WORKDIR_UNWRITABLE", message: expect.stringContaining("EFBIG") });
    expect(read(workDir, "events.jsonl")).not.toMatch(/\n$/);
    await expectResumeToMatch(workDir, undisturbed);
  });
});

describe.skipIf(process.platform === "win32")("a read-only directory", () => {
  const roles = () => ({ generator: scriptedGenerator(["one"]), evaluator: scriptedEvaluator(["pass"]) });

  it("is refused before any call, and is not made writable", () =>
    asOrdinaryUser(async (sprint) => {
      const options = { ...sprint, ...roles() };
      mkdirSync(options.workDir, { mode: 0o500 });
      await expect(runSprint(options)).rejects.toMatchObject({ code: "WORKDIR_UNWRITABLE" });
      expect([options.generator.calls, statSync(options.workDir).mode & 0o777]).toEqual([[], 0o500]);
    }));

  it("can still be read, and resumes once it is writable", () =>
    asOrdinaryUser(async (sprint) => {
      const options = { ...sprint, ...roles() };
      await runSprint({ ...options, ...stopAt("generation-finished") });
      chmodSync(options.workDir, 0o500);
      await expect(runSprint(options)).rejects.toMatchObject({ code: "WORKDIR_UNWRITABLE" });
      expect(await readSprint(options.workDir)).toMatchObject({ status: "paused", attempts: 1 });
      chmodSync(options.workDir, 0o700);
      expect(await runSprint(options)).toMatchObject({ status: "passed", output: "one" });
    }));

  it("that became so during a step keeps that step, and is not left locked", () =>
    asOrdinaryUser(async (sprint) => {
      const { workDir } = sprint;
      const setModes = (mode) => [workDir, join(workDir, ".lock")].map((path) => chmodSync(path, mode));
      const generator = scriptedGenerator([() => setModes(0o500) && { output: "one", plan: "A plan" }]);
      const options = { ...sprint, generator, evaluator: scriptedEvaluator(["pass"]) };
      await expect(runSprint(options)).rejects.toMatchObject({ code: "WORKDIR_UNWRITABLE" });
      setModes(0o700);
      expect(await runSprint(options)).toMatchObject({ status: "passed", output: "one" });
      expect(existsSync(join(workDir, ".lock"))).toBe(false);
    }));

  it("does not have to be ours: a shared one that is writable will do", async () => {
    const workDir = tempDir();
    chmodSync(workDir, 0o777);
    const result = await asOrdinaryUser((sprint) => runSprint({ ...sprint, ...roles(), workDir }));
    expect(result.status).toBe("passed");
  });
});
