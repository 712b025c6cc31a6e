import { mkdirSync, readdirSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { tempDir } from "../support/temp.js";

export const checkout = join(import.meta.dirname, "../..");

/** A project that has the packed package, and links to the checkout's other packages, so that no registry is needed. */
export async function packedProject() {
  const project = tempDir();
  const modules = join(project, "node_modules");
  mkdirSync(join(modules, "harness-kit"), { recursive: true });
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  const pack = ["pack", "--ignore-scripts", "--offline", "--silent", "--pack-destination", project];
  await execa("npm", [...pack, "--cache", join(project, "npm-cache")], { cwd: checkout });
  const tarball = readdirSync(project).find((name) => name.endsWith(".tgz"));
  await execa("tar", ["-xzf", tarball, "--strip-components=1", "-C", "node_modules/harness-kit"], { cwd: project });
  for (const name of readdirSync(join(checkout, "node_modules")).filter((name) => !name.startsWith("."))) {
    symlinkSync(join(checkout, "node_modules", name), join(modules, name), "junction");
  }
  return project;
}
