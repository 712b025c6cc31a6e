import { execFile } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { readSprint } from "harness-kit";
import { expect, test } from "vitest";
import { cleanEnvironment } from "../../src/system/process/environment.js";
import { chromiumPath, hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";

test.skipIf(!hasChromium)("the web page goes from overflowing and faint to passing", { timeout: 120_000 }, async () => {
  const workDir = tempDir();
  await promisify(execFile)(process.execPath, ["--import", "tsx", "examples/web-page/main.ts", workDir], {
    cwd: fileURLToPath(new URL("../..", import.meta.url)),
    env: { ...cleanEnvironment(), HARNESS_KIT_CHROMIUM: chromiumPath },
  });

  expect(await readSprint(workDir)).toMatchObject({ status: "passed", attempts: 2 });
  const first = readFileSync(join(workDir, "review-01.md"), "utf8");
  expect(first).toContain("sticks out 265px");
  expect(first).toContain("p.tagline");
  const links = [...first.matchAll(/\]\(<?([^)>]+\.png)/g)].map(([, path]) => path);
  expect(links).toHaveLength(5);
  expect(links.filter((path) => !existsSync(join(workDir, path)))).toEqual([]);
});
