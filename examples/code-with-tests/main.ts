// Has a function written until its tests pass. Run: npx tsx examples/code-with-tests/main.ts [workDir]
import { copyFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Generator, route, runSprint, stages } from "harness-kit";
import { command, file, junit, text } from "harness-kit/evaluators";
import { progress } from "harness-kit/observe";

const here = fileURLToPath(new URL(".", import.meta.url));

/** A script, not a model. With a key, use claudeAgent() or commandGenerator() in its place. */
const scriptedGenerator: Generator<string> = {
  generate: async ({ previous, outputDir }) => {
    await copyFile(join(here, "drafts", previous ? "second.mjs" : "first.mjs"), join(outputDir, "slugify.mjs"));
    return { output: "slugify.mjs" };
  },
};

console.log("The generator is scripted: it hands in two drafts written in advance. The tests are real.");

const result = await runSprint({
  workDir: process.argv[2] ?? "work/code-with-tests",
  contract: {
    objective:
      "Write slugify.mjs, which exports slugify(title): the title as lower-case ASCII words joined by hyphens.",
    criteria: [
      { id: "syntax", description: "slugify.mjs is valid JavaScript." },
      { id: "finished", description: "No TODO or console.log is left in it." },
      { id: "tests", description: "All four tests pass." },
    ],
  },
  generator: scriptedGenerator,
  evaluator: stages(
    route({
      syntax: command("node", ["--check", "slugify.mjs"]),
      finished: file("slugify.mjs", text({ mustNotContain: ["console.log"], noPlaceholders: true })),
    }),
    route({
      tests: junit(
        "node",
        ["--test-reporter=junit", "--test-reporter-destination=junit.xml", join(here, "slugify-tests.mjs")],
        {
          report: "junit.xml",
          minTests: 4,
          timeoutMs: 30_000,
        },
      ),
    }),
  ),
  onEvent: progress(),
});

if (result.status === "passed") console.log(`\nThe code is in ${join(result.outputDir, "slugify.mjs")}`);
else process.exitCode = 1;
