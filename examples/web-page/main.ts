// Takes a page from overflowing and faint to passing in Chromium. Run: npx tsx examples/web-page/main.ts [workDir]
import assert from "node:assert/strict";
import { cp, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { type Generator, runSprint } from "harness-kit";
import { accessible, browser, contrast, flow, noConsoleErrors, noOverflow } from "harness-kit/browser";
import { progress } from "harness-kit/observe";

const REPAIRS: Record<string, (css: string) => string> = {
  fits: (css) => css.replace("width: 640px", "max-width: 640px"),
  readable: (css) => css.replace("color: #5f9488", "color: #e3f2ed").replace("color: #b5b0a3", "color: #625d50"),
};

/** A script, not a model. With a key, use claudeAgent() or commandGenerator() in its place. */
const scriptedGenerator: Generator<string> = {
  generate: async ({ previous, outputDir }) => {
    if (!previous) await cp(fileURLToPath(new URL("site", import.meta.url)), outputDir, { recursive: true });
    const stylesheet = join(outputDir, "style.css");
    for (const { criterionId, status } of previous?.review.items ?? []) {
      const repair = REPAIRS[criterionId];
      if (status === "fail" && repair) await writeFile(stylesheet, repair(await readFile(stylesheet, "utf8")));
    }
    return { output: "index.html" };
  },
};

console.log(
  "The generator is scripted: it hands in a flawed page, then fixes what the review names. Chromium is real.",
);

const result = await runSprint({
  workDir: process.argv[2] ?? "work/web-page",
  contract: {
    objective: "Build a one-page reading list.",
    criteria: [
      { id: "fits", description: "Nothing sticks out on a phone, a tablet or a laptop." },
      { id: "readable", description: "All text has WCAG AA contrast." },
      { id: "accessible", description: "axe-core finds no violation." },
      { id: "quiet", description: "The console shows no errors." },
      { id: "clearing", description: "Clearing the list asks first, then shows the empty state." },
    ],
  },
  generator: scriptedGenerator,
  evaluator: browser({
    static: true,
    checks: {
      fits: noOverflow(),
      readable: contrast(),
      accessible: accessible({ disableRules: ["color-contrast"] }),
      quiet: noConsoleErrors(),
      clearing: flow(async (page, { dialogs }) => {
        await page.getByLabel("Book title").fill("Middlemarch");
        await page.getByRole("button", { name: "Add" }).click();
        await page.getByRole("button", { name: "Clear list" }).click();
        assert.deepEqual(dialogs, [{ type: "confirm", message: "Remove every book?", accepted: true }]);
        await page.getByText("Nothing here yet").waitFor();
      }),
    },
  }),
  onEvent: progress(),
});

if (result.status === "passed") console.log(`\nThe reviews in ${result.workDir} link to their screenshots.`);
else process.exitCode = 1;
