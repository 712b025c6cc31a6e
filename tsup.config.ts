import { readdirSync, readFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { basename, join } from "node:path";
import type { Plugin } from "esbuild";
import { defineConfig } from "tsup";

const entries = readdirSync("src/entries").map((file) => [basename(file, ".ts"), `src/entries/${file}`]);

// A package in devDependencies that the source imports is copied into dist/. That is for those that would break a user's
// bundle, and those that install far more than is used. These plugins make the copies fit to bundle, and credit them.
// A copied CommonJS package has only `default` when it is loaded by `import()`.

/** An ES module has no `require`, so each `require("fs")` of a CommonJS package becomes an import. */
const importBuiltins: Plugin = {
  name: "import-builtins",
  setup(build) {
    build.onResolve({ filter: /^[\w:/]+$/ }, ({ path, kind }) =>
      kind === "require-call" && isBuiltin(path)
        ? { path: path.replace(/^node:/, ""), namespace: "builtin" }
        : undefined,
    );
    build.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `import builtin from "node:${path}"; module.exports = builtin;`,
    }));
  },
};

function licenceOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const files = readdirSync(folder).filter((file) => /^(licen[cs]e|notice)/i.test(file));
  return [`## ${name} ${version} (${license})`, ...files.map((file) => readFileSync(join(folder, file), "utf8"))].join(
    "\n\n",
  );
}

const writeLicences: Plugin = {
  name: "write-licences",
  setup(build) {
    build.initialOptions.metafile = true;
    build.onEnd(({ metafile, outputFiles }) => {
      const inputs = Object.values(metafile?.outputs ?? {}).flatMap((output) => Object.keys(output.inputs));
      const folders = new Set(inputs.flatMap((path) => /.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path) ?? []));
      const text = [...folders].sort().map(licenceOf).join("\n\n");
      outputFiles?.push({
        path: join(process.cwd(), "dist/THIRD-PARTY-LICENSES.md"),
        text,
        contents: Buffer.from(text),
        hash: "",
      });
    });
  },
};

// The declarations come from tsc (see the build script), which is several times quicker than bundling them.
export default defineConfig({
  entry: {
    ...Object.fromEntries(entries),
    cli: "src/cli/main.ts",
    "temporal-workflow": "src/jobs/temporal/workflow.ts",
  },
  format: "esm",
  target: "node20",
  // Shared chunks keep one HarnessError class across the entries.
  splitting: true,
  clean: true,
  // Copied too, but still installed: the declarations name the first one's types, and programs written for 0.1.0 may
  // import the second without listing it.
  noExternal: ["jsonc-parser", "pngjs"],
  removeNodeProtocol: false,
  esbuildPlugins: [importBuiltins, writeLicences],
  esbuildOptions: (options) => {
    // The main file of jsonc-parser hides its imports from a bundler.
    options.mainFields = ["module", "main"];
  },
});
