import { join } from "node:path";
import { expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { fixOn, read, repositoryWith, SUM } from "./support.js";

test.skipIf(process.platform === "win32")("a flaky check is not run again on the same change", async () => {
  const runs = join(tempDir(), "runs");
  const checks = [`echo >> "${runs}"; test "$(wc -l < "${runs}")" -gt 2`];
  const { run } = fixOn(repositoryWith(SUM), ["echo 1 > a.txt", "true", "mkdir empty"], { checks });
  expect(await run()).toMatchObject({ status: "failed", attempts: 3 });
  // Once before any change, and once on the change.
  expect(read(runs, "")).toBe("\n\n");
});
