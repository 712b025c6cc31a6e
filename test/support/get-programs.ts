// Runs before the tests, and gets Chromium, Temporal and Ollama where it can. What it cannot get is listed after the tests.
import { spawnSync } from "node:child_process";
import { rmSync, symlinkSync } from "node:fs";
import { resolve } from "node:path";
import which from "which";
import { findChromium } from "../../src/browser/chromium.js";

const installed = (name) => which.sync(name, { nothrow: true });
// An installer's output matters only where a missing program fails the run.
const stdio = process.env.HARNESS_KIT_REQUIRE_ALL ? "inherit" : "ignore";

function install(name, command, ...args) {
  if (process.stdout.isTTY) console.log(`Getting ${name} for the tests.`);
  return spawnSync(command, args, { stdio, timeout: 300_000 }).status === 0;
}

if (!(await findChromium().catch(() => undefined))) {
  install("Chromium", process.execPath, "node_modules/playwright/cli.js", "install", "--no-shell", "chromium");
}

const conda = ["micromamba", "mamba", "conda"].find(installed);

function fromConda(program, spec) {
  if (!conda || process.platform === "win32") return;
  const prefix = resolve("node_modules/.cache", program);
  if (!install(program, conda, "create", "-y", "-q", "-p", prefix, "--override-channels", "-c", "conda-forge", spec))
    return;
  // npm puts this folder on the PATH of the tests.
  rmSync(`node_modules/.bin/${program}`, { force: true });
  symlinkSync(`${prefix}/bin/${program}`, `node_modules/.bin/${program}`);
}

if (!installed(process.env.TEMPORAL_CLI || "temporal")) fromConda("temporal", "temporalio-cli");
// Ollama is of use only with a model to serve.
if (process.env.HARNESS_KIT_TEST_GGUF && !installed(process.env.HARNESS_KIT_OLLAMA || "ollama")) {
  fromConda("ollama", "ollama=*=cpu*");
}
