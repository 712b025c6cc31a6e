import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { commandLine, Misuse, ownCommand, say } from "../output.js";

const CONFIG = `import { check, route, type SprintOptions } from "harness-kit";
// import { claudeGenerator, claudeJudge } from "harness-kit/claude";

export default {
  // The journal, the reviews and the output go here. Running again resumes it, so a new job needs a new one.
  workDir: "work/first-sprint",

  contract: {
    objective: "Write a one-line notice that the shop is closed on Monday.",
    criteria: [
      { id: "day", description: "It names the day" },
      { id: "short", description: "It has at most 60 characters" },
    ],
  },

  // A stand-in that needs no key: it forgets the day until a review says so.
  // For a real model, set ANTHROPIC_API_KEY and use claudeGenerator().
  generator: {
    generate: async ({ previous }) => ({
      output: previous ? "The shop is closed on Monday." : "The shop is closed.",
    }),
  },

  // Check in code what can be measured. For the other criteria, add a judge: route({ ... }, claudeJudge()).
  evaluator: route({
    day: check((notice: string) => notice.includes("Monday") || "It does not say Monday."),
    short: check((notice: string) => notice.length <= 60 || \`It has \${notice.length} characters.\`),
  }),

  limits: { maxAttempts: 3 },
} satisfies SprintOptions<string>;
`;

const TEST = `// Run with: node --test harness.config.test.mjs
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { runEvaluator } from "harness-kit/testing";

// jiti comes with harness-kit, and reads TypeScript on any version of Node.
const { createJiti } = createRequire(import.meta.resolve("harness-kit"))("jiti");
const config = await createJiti(import.meta.url).import("./harness.config.ts", { default: true });

// The evaluator decides what "passed" means, so show it good work and bad.
async function notPassing(output) {
  const { items } = await runEvaluator(config.evaluator, { criteria: config.contract.criteria, output });
  return items.filter(({ status }) => status !== "pass").map(({ criterionId }) => criterionId);
}

test("a good notice passes", async () => {
  assert.deepEqual(await notPassing("Closed on Monday."), []);
});

test("a notice with no day fails", async () => {
  assert.deepEqual(await notPassing("Closed."), ["day"]);
});

test("a long notice fails", async () => {
  assert.deepEqual(await notPassing("Closed on Monday. ".repeat(4)), ["short"]);
});
`;

export function init(dir: string): void {
  const [config, test] = [join(dir, "harness.config.ts"), join(dir, "harness.config.test.mjs")];
  const taken = [config, test].find((path) => lstatSync(path, { throwIfNoEntry: false }));
  if (taken) throw new Misuse(`${taken} is there already, so nothing was written.`);
  mkdirSync(dir, { recursive: true });
  writeFileSync(config, CONFIG, { flag: "wx" });
  writeFileSync(test, TEST, { flag: "wx" });
  say(`Wrote ${config} and ${test}. Neither needs a key.

To run it:
  ${ownCommand("run", config)}
To test it:
  ${commandLine(["node", "--test", test])}`);
}
