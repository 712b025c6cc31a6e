import { spawn } from "node:child_process";
import { mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { onTestFinished } from "vitest";
import { tempDir } from "../support/temp.js";

const root = fileURLToPath(new URL("../..", import.meta.url));

/** A user's folder with these files, and ways to run Node and the built command there. No key is passed on. */
export function folderWith(files = {}, env = {}) {
  const cwd = tempDir();
  for (const [name, text] of Object.entries(files)) writeFileSync(join(cwd, name), text);

  function node(...args) {
    const child = spawn(process.execPath, args, { cwd, env: { PATH: process.env.PATH, HOME: cwd, ...env } });
    onTestFinished(() => void child.kill("SIGKILL"));
    const printed = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].on("data", (chunk) => (printed[name] += chunk));
    const ended = new Promise((resolve) => child.on("close", (code) => resolve({ code, ...printed })));
    return Object.assign(ended, { child, printed });
  }

  function install() {
    mkdirSync(join(cwd, "node_modules"));
    symlinkSync(root, join(cwd, "node_modules", "harness-kit"), "junction");
  }

  return { cwd, node, install, cli: (...args) => node(join(root, "dist", "cli.js"), ...args) };
}
