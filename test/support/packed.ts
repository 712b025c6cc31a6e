import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { tempDir } from "./temp.js";

export const checkout = join(import.meta.dirname, "../..");
export const manifest = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"));

function pack() {
  // From a copy with no scripts: some versions of npm run `prepare` whatever they are told, which would empty dist/.
  const copy = tempDir();
  for (const name of manifest.files) cpSync(join(checkout, name), join(copy, name), { recursive: true });
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...manifest, scripts: {} }));
  const args = ["pack", "--offline", "--silent", "--cache", join(copy, "npm-cache")];
  return join(copy, execFileSync("npm", args, { cwd: copy, encoding: "utf8" }).trim());
}

/** A project outside the checkout with the tarball, its dependencies and `others`. They are links, so no registry is needed. */
export function packedProject(others = []) {
  const project = tempDir();
  const modules = join(project, "node_modules");
  mkdirSync(join(modules, "harness-kit"), { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  execFileSync("tar", ["-xzf", pack(), "-C", join(modules, "harness-kit"), "--strip-components=1"]);
  for (const name of [...Object.keys(manifest.dependencies), ...others]) {
    mkdirSync(dirname(join(modules, name)), { recursive: true });
    symlinkSync(join(checkout, "node_modules", name), join(modules, name), "junction");
  }
  return project;
}
