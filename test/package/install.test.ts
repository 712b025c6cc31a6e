import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { checkout, manifest, packedProject } from "../support/packed.js";

function installed() {
  const cwd = packedProject();
  const node = (...args) =>
    execFileSync(process.execPath, args, { cwd, env: { PATH: process.env.PATH }, encoding: "utf8" });
  const run = (name, source) => {
    writeFileSync(join(cwd, name), source);
    return node(name);
  };
  return { cwd, node, run, cli: join(cwd, "node_modules/harness-kit", manifest.bin["harness-kit"]) };
}

test("the packed package runs the manual's keyless example by import and by require, and the command", () => {
  const { cwd, node, run, cli } = installed();
  const [, typed, output] = /```ts\n(.*?)```\n\n```text\n(.*?)```/s.exec(
    readFileSync(join(checkout, "docs/concepts.md"), "utf8"),
  );
  const example = typed.replaceAll(": string", "");
  expect(run("example.mjs", example)).toBe(output);
  expect(readdirSync(join(cwd, "work/tagline"))).toEqual(expect.arrayContaining(["review-02.md", "state.json"]));

  const [, names, body] = /import (\{.*?\}) from "harness-kit";(.*)/s.exec(
    example.replace("work/tagline", "work/required"),
  );
  expect(run("example.cjs", `const ${names} = require("harness-kit"); (async () => {${body}})();`)).toBe(output);

  expect(JSON.parse(node(cli, "status", "work/required", "--json")).status).toBe("passed");
  node(cli, "init");
  expect(JSON.parse(node(cli, "run", "--json")).status).toBe("passed");
  expect(node("--test", "--test-reporter=tap", "harness.config.test.mjs")).toMatch(/# pass [1-9]/);
});

test("every entry loads with no optional peer, prints nothing and writes nothing", () => {
  const { cwd, run } = installed();
  const entries = Object.keys(manifest.exports).map((path) => join("harness-kit", path));
  const before = readdirSync(cwd);
  expect(run("all.cjs", entries.map((entry) => `require("${entry}");`).join("\n"))).toBe("");
  expect(readdirSync(cwd).sort()).toEqual([...before, "all.cjs"].sort());
});

test("the declarations name no package that was only copied into dist/", () => {
  const files = new Set(Object.values(manifest.exports).flatMap(({ types }) => (types ? join(checkout, types) : [])));
  const named = new Set();
  for (const file of files) {
    const code = readFileSync(file, "utf8").replace(/\/\*.*?\*\//gs, "");
    for (const [, path] of code.matchAll(/(?:from |import\()"(.*?)"/g)) {
      if (path.startsWith(".")) files.add(join(dirname(file), path.replace(/\.js$/, ".d.ts")));
      else if (!path.startsWith("node:")) named.add(/^(@[^/]+\/)?[^/]+/.exec(path)[0]);
    }
  }
  expect(named).toContain("zod");
  const installed = { ...manifest.dependencies, ...manifest.peerDependencies };
  expect([...named].filter((name) => !installed[name] && !installed[`@types/${name}`])).toEqual([]);
});
