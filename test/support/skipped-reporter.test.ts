import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";

const vitest = (file: string, env: Record<string, string>) =>
  execa(process.execPath, ["node_modules/vitest/vitest.mjs", "run", file], {
    cwd: join(import.meta.dirname, "../.."),
    env: { HARNESS_KIT_CHROMIUM: "no-such-chromium", NO_COLOR: "1", ...env },
    all: true,
    reject: false,
  });

test("a missing program is named once, after the summary, with how to get it", async () => {
  const { all, exitCode } = await vitest("test/examples/web-", { HARNESS_KIT_REQUIRE_ALL: "" });
  expect(exitCode).toBe(0);
  expect(all.match(/Chromium:/g)).toHaveLength(1);
  expect(all.trim()).toMatch(/Duration .*\s+Skipped, and how to run them:\n- Chromium: Install it with .*$/);
});

test("with HARNESS_KIT_REQUIRE_ALL, a missing program fails the run", async () => {
  const { all, exitCode } = await vitest("test/examples/web-page", { HARNESS_KIT_REQUIRE_ALL: "1" });
  expect(exitCode).toBe(1);
  expect(all).toContain("Chromium is missing.");
});
