import { existsSync } from "node:fs";
import { defineConfig } from "tsup";

const layers = ["generators", "evaluators", "claude", "browser", "project", "observe", "testing", "temporal"];
const present = (entries: Record<string, string>) =>
  Object.fromEntries(Object.entries(entries).filter(([, path]) => existsSync(path)));
const libraries = present({
  index: "src/core/index.ts",
  ...Object.fromEntries(layers.map((layer) => [layer, `src/${layer}/index.ts`])),
});

export default defineConfig({
  entry: { ...libraries, ...present({ cli: "src/cli/main.ts", "temporal-workflow": "src/temporal/workflow.ts" }) },
  dts: { entry: libraries },
  format: "esm",
  target: "node20",
  // Shared chunks keep one HarnessError class across the entries.
  splitting: true,
  clean: true,
});
