import { execaNode } from "execa";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";

test("the batch example sends two calls of 100 to a person, and a second run redoes none", async () => {
  const root = tempDir();
  const run = () => execaNode("examples/batch/main.ts", [root], { nodeOptions: ["--import", "tsx"] });
  const { stdout } = await run();
  expect(stdout).toContain("98 passed and 2 are paused; this run worked on 100.");
  expect(stdout.match(/sales\/\d+(?= needs a person)/g)).toEqual(["sales/40", "sales/80"]);
  expect((await run()).stdout).toContain("98 passed and 2 are paused; this run worked on 0.");
});
