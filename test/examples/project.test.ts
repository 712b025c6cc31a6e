import { join } from "node:path";
import { execaNode } from "execa";
import getPort from "get-port";
import { readProject } from "harness-kit/project";
import { expect, onTestFinished, test } from "vitest";
import { endRecordedProcesses } from "../../src/system/process/processes.js";
import { git, passes, subjects } from "../project/support.js";
import { hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";

test.skipIf(!hasChromium)(
  "the project example builds a web app through a failure, a false claim, a kill -9 and a regression",
  async () => {
    const dir = join(tempDir(), "to do");
    onTestFinished(() => endRecordedProcesses(join(dir, ".git/harness-kit/.processes")));
    const env = { PORT: String(await getPort({ host: "127.0.0.1" })) };
    const url = `http://127.0.0.1:${env.PORT}/`;
    const run = (script: string) => execaNode(script, [dir], { nodeOptions: ["--import", "tsx"], env, reject: false });

    const { signal } = await run("test/project/killed-example.ts");
    expect([signal, passes(dir)]).toEqual(["SIGKILL", Array(8).fill(true)]);
    expect((await fetch(url)).ok).toBe(true);
    const killed = await readProject(dir);
    expect([killed.status, killed.features.filter((feature) => feature.passes).length]).toEqual(["interrupted", 3]);

    const { stdout } = await run("examples/project/main.ts");
    expect(stdout).toContain("Feature 4: feature_list.json was changed during a sprint, and was put back");
    expect(stdout).toContain("The final check found feature 1 broken.");
    expect(stdout).toContain("passed: 8 features passed on the final commit.");
    await expect(fetch(url)).rejects.toThrow();

    const { sprints } = await readProject(dir);
    expect(sprints.map(({ featureId }) => featureId).join("")).toBe("123456781");
    expect(sprints.map(({ attempts }) => attempts).join("")).toBe("112111111");
    expect(subjects(dir)).toHaveLength(11);
    expect(git(dir, "status", "--porcelain")).toBe("");
  },
  240_000,
);
