import { execFileSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { PNG } from "pngjs";
import { expect, test } from "vitest";
import { checkout, manifest, packedProject } from "../support/packed.js";
import { tempDir } from "../support/temp.js";

const NOT_FOR_BUNDLES = ["./browser", "./temporal", "./package.json"];

test("every entry works from an esbuild bundle, ESM and CommonJS, with no node_modules beside it", async () => {
  const project = packedProject();
  copyFileSync(join(import.meta.dirname, "bundled-app.mjs"), join(project, "app.mjs"));
  const entries = Object.keys(manifest.exports).filter((path) => !NOT_FOR_BUNDLES.includes(path));
  const lines = entries.map((path, index) => `export * as entry${index} from "harness-kit${path.slice(1)}";`);
  const stdin = { contents: [...lines, 'import "./app.mjs";'].join("\n"), resolveDir: project };
  const elsewhere = tempDir();
  writeFileSync(join(elsewhere, "tall.png"), PNG.sync.write(new PNG({ width: 2, height: 9000 })));

  for (const format of ["esm", "cjs"] as const) {
    const cwd = join(elsewhere, format);
    const outfile = join(cwd, format === "esm" ? "app.mjs" : "app.cjs");
    mkdirSync(cwd);
    const { warnings, metafile } = await build({
      stdin,
      bundle: true,
      platform: "node",
      format,
      outfile,
      metafile: true,
    });
    expect(warnings).toEqual([]);
    expect(Object.keys(metafile.inputs).filter((path) => /playwright|axe-core/.test(path))).toEqual([]);
    expect(JSON.parse(execFileSync(process.execPath, [outfile], { cwd, env: {}, encoding: "utf8" }))).toEqual({
      sprint: "passed",
      image: "A tall picture",
      openai: "Hi",
      json: true,
      junit: true,
      agent: "no-such-program is not installed or cannot be run. Install it, then run again.",
    });
  }
});

test("the packages that are copied into dist/ are credited", () => {
  const licences = readFileSync(join(checkout, "dist/THIRD-PARTY-LICENSES.md"), "utf8");
  expect(licences).toMatch(/## cross-spawn [\d.]+ \(MIT\)\s+The MIT License/);
});
