import { availableParallelism } from "node:os";
import { fileURLToPath } from "node:url";
import { defaultExclude, defineConfig, type TestProjectInlineConfiguration } from "vitest/config";
import { SKIP_MARK } from "./test/support/prerequisite.js";
import { SkippedReporter } from "./test/support/skipped-reporter.js";
import { SlowFirst } from "./test/support/slow-first.js";

const src = fileURLToPath(new URL("src", import.meta.url));

/** These mock a module, or set what lasts as long as the process, so each gets a process of its own. */
const ISOLATED = [
  "test/crash/{snapshots,sync}.test.ts",
  "test/models/real-models.test.ts",
  "test/observe/traces.test.ts",
  "test/temporal/*.test.ts",
];

const project = (test: TestProjectInlineConfiguration["test"]): TestProjectInlineConfiguration => ({
  resolve: {
    alias: [
      { find: /^harness-kit$/, replacement: `${src}/entries/index.ts` },
      { find: /^harness-kit\/(\w+)$/, replacement: `${src}/entries/$1.ts` },
    ],
  },
  test: { testTimeout: 60_000, hookTimeout: 60_000, ...test },
});

export default defineConfig({
  test: {
    // The default leaves a core idle, and most of these tests wait on a child process or the disk.
    maxWorkers: Math.min(availableParallelism() + 1, 8),
    sequence: { sequencer: SlowFirst },
    onConsoleLog: (log) => !log.startsWith(SKIP_MARK),
    projects: [
      project({ name: "isolated", include: ISOLATED }),
      {
        ...project({
          name: "shared",
          include: ["test/**/*.test.ts", "examples/**/*.test.ts"],
          exclude: [...defaultExclude, ...ISOLATED],
          isolate: false,
          setupFiles: "test/support/fresh-start.ts",
        }),
        // Not through `reporters`, which would replace the ones that vitest or the command line chooses.
        plugins: [
          {
            name: "skipped",
            configureVitest: ({ vitest }) => void vitest.config.reporters.push(new SkippedReporter()),
          },
        ],
      },
    ],
  },
});
