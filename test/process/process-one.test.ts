import { spawnSync } from "node:child_process";
import { execa } from "execa";
import { readSprint } from "harness-kit";
import { expect, test } from "vitest";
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
