import { defineConfig } from "tsup";

const layers = [
  "stores",
  "models",
  "generators",
  "evaluators",
  "claude",
  "browser",
  "project",
  "observe",
  "review",
  "testing",
  "temporal",
];

// The declarations come from tsc (see the build script), which is several times quicker than bundling them.
export default defineConfig({
  entry: {
    index: "src/index.ts",
    ...Object.fromEntries(layers.map((layer) => [layer, `src/${layer}/index.ts`])),
    cli: "src/cli/main.ts",
    "temporal-workflow": "src/temporal/workflow.ts",
  },
  format: "esm",
  target: "node20",
  // Shared chunks keep one HarnessError class across the entries.
  splitting: true,
  clean: true,
});
