// Runs before the tests. Gets Chromium and Temporal where it can; a suite that still lacks one is skipped, and says so.
import { spawnSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import { findChromium } from "../../src/browser/chromium.js";

const installed = (name) => which.sync(name, { nothrow: true });
const succeeds = (command, ...args) => spawnSync(command, args, { stdio: "inherit", timeout: 300_000 }).status === 0;

if (!(await findChromium().catch(() => undefined))) {
  console.log("Getting Chromium through Playwright.");
  succeeds(process.execPath, "node_modules/playwright/cli.js", "install", "--no-shell", "chromium");
}

const conda = ["micromamba", "mamba", "conda"].find(installed);
if (!installed(process.env.TEMPORAL_CLI || "temporal") && conda && process.platform !== "win32") {
  console.log("Getting temporalio-cli from conda-forge.");
  const prefix = resolve("node_modules/.cache/temporal");
  if (
    succeeds(conda, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", "temporalio-cli")
  ) {
    // npm puts this folder on the PATH of the tests.
    rmSync("node_modules/.bin/temporal", { force: true });
    symlinkSync(`${prefix}/bin/temporal`, "node_modules/.bin/temporal");
  }
}
