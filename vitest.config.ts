import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defineConfig } from "vitest/config";
import { SKIP_MARK } from "./test/support/prerequisite.js";
import { SkippedReporter } from "./test/support/skipped-reporter.js";

const src = fileURLToPath(new URL("src", import.meta.url));

export default defineConfig({
  // Not through `reporters`, which would replace the ones that vitest or the command line chooses.
  plugins: [
    { name: "skipped", configureVitest: ({ vitest }) => void vitest.config.reporters.push(new SkippedReporter()) },
  ],
  resolve: {
    alias: [
      { find: /^harness-kit$/, replacement: `${src}/entries/index.ts` },
      { find: /^harness-kit\/(\w+)$/, replacement: `${src}/entries/$1.ts` },
    ],
  },
  test: {
    include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
    // The default leaves a core idle, and most of these tests wait on a child process or the disk.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    onConsoleLog: (log) => !log.startsWith(SKIP_MARK),
    testTimeout: 60_000,
    hookTimeout: 60_000,
  },
});
