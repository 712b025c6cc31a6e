import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { execa } from "execa";
import { readSprint } from "harness-kit";
import { expect, onTestFinished, test, vi } from "vitest";
import { optional } from "../support/prerequisite.js";
import { tempDir } from "../support/temp.js";

const CONTAINER = ["--pid", "--fork", "--mount-proc"];
const canUnshare = optional(
  "A process namespace",
  spawnSync("unshare", [...CONTAINER, "true"]).status === 0,
  "Run as root on Linux, with unshare.",
);

test.runIf(canUnshare)(
  "a harness that is process 1 exits on SIGTERM, and records no verdict for the check that it killed",
  async () => {
    const workDir = tempDir();
    const script = `import { runSprint } from "harness-kit";
      import { command } from "harness-kit/evaluators";
      await runSprint({
        workDir: ${JSON.stringify(workDir)},
        contract: { objective: "Wait", criteria: [{ id: "a", description: "Done" }] },
        generator: { generate: async () => ({ output: "work" }) },
        evaluator: command("sh", ["-c", "test $PPID = 1 && kill $PPID && sleep 600"]),
      });`;
    const args = [...CONTAINER, process.execPath, "--input-type=module", "-e", script];
    const { exitCode } = await execa("unshare", args, { cwd: import.meta.dirname, reject: false });
    const { attempts, lastReview } = await readSprint(workDir);
    expect([exitCode, attempts, lastReview]).toEqual([143, 1, undefined]);
  },
);

test.runIf(canUnshare)("another container's lock holds while it lives, frozen or not, and no longer", async () => {
  const workDir = tempDir();
  const start = (host: string, work: string) => {
    const script = `import { check, runSprint } from "harness-kit";
      const { status } = await runSprint({
        workDir: ${JSON.stringify(workDir)},
        contract: { objective: "Work", criteria: [{ id: "a", description: "Done" }] },
        generator: { generate: async () => { ${work}; return { output: "work" }; } },
        evaluator: check(() => true),
      }).catch(({ code }) => ({ status: code }));
      console.log(status);`;
    const node = [process.execPath, "--input-type=module", "-e", script];
    const named = ["sh", "-c", `echo ${host} > /proc/sys/kernel/hostname && exec "$@"`, "sh", ...node];
    return execa("unshare", [...CONTAINER, "--uts", "--kill-child", ...named], {
      cwd: import.meta.dirname,
      reject: false,
    });
  };
  const owner = start("app", 'console.log("working"); Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)');
  onTestFinished(() => void owner.kill("SIGKILL"));
  await once(owner.stdout, "data");
  expect((await start("app", "")).stdout).toBe("WORKDIR_LOCKED");
  expect((await readSprint(workDir)).status).toBe("running");

  owner.kill("SIGKILL");
  await vi.waitUntil(async () => (await readSprint(workDir)).status === "interrupted", 10_000);
  expect((await start("app-2", "")).stdout).toBe("passed");
});
