// Five checks on a small page, against one bare Playwright launch and visit plus the same checks written by hand.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { accessible, browser, contrast, flow, noConsoleErrors, noOverflow } from "harness-kit/browser";
import { chromium } from "playwright";
import { serveFolder } from "../../src/browser/app/serve-folder.js";
import { findChromium } from "../../src/browser/chromium.js";

const ROUNDS = 5;
const outputDir = join(import.meta.dirname, "../../examples/web-page/site");
const evidenceDir = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
const executablePath = await findChromium();

async function journey(page) {
  await page.getByLabel("Book title").fill("Middlemarch");
  await page.getByRole("button", { name: "Add" }).click();
  await page.getByText("Middlemarch").waitFor();
}

const checks = {
  fits: noOverflow(),
  readable: contrast(),
  axe: accessible(),
  quiet: noConsoleErrors(),
  adds: flow(journey),
};

async function withHarness() {
  const items = await browser({ static: true, checks }).evaluate({
    output: "",
    outputDir,
    evidenceDir,
    criteria: Object.keys(checks).map((id) => ({ id, description: id })),
    signal: new AbortController().signal,
    recordUsage: () => {},
  });
  return items.map(({ status }) => status);
}

/** The least that gives the five verdicts: one page, no screenshots, no waiting, and axe-core alone for contrast. */
async function byHand() {
  const app = await serveFolder(outputDir, ".");
  const launched = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
  try {
    const page = await (await launched.newContext()).newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error)).on("requestfailed", (request) => errors.push(request));
    await page.goto(app.url);
    let overflows = false;
    for (const width of [375, 768, 1280]) {
      await page.setViewportSize({ width, height: 800 });
      if (await page.evaluate("document.documentElement.scrollWidth > innerWidth")) overflows = true;
    }
    const faint = await new AxeBuilder({ page }).withRules("color-contrast").analyze();
    const axe = await new AxeBuilder({ page })
      .withTags(["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"])
      .analyze();
    await journey(page);
    return [overflows, faint.violations.length, axe.violations.length, errors.length, false].map((bad) =>
      bad ? "fail" : "pass",
    );
  } finally {
    await launched.close();
    await app.close();
  }
}

async function time(run) {
  const start = performance.now();
  const verdicts = (await run()).join();
  if (verdicts !== "fail,fail,fail,pass,pass") throw new Error(`${run.name} gave ${verdicts}.`);
  return performance.now() - start;
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];
try {
  const rounds = [];
  // In turns, so that both meet the same load. The first round warms up.
  for (let round = 0; round <= ROUNDS; round++) rounds.push([await time(byHand), await time(withHarness)]);
  const [hand, harness] = [0, 1].map((side) => median(rounds.slice(1).map((pair) => pair[side])));
  const ratio = harness / hand;
  console.log(`Five checks on the example page, launch included; the median of ${ROUNDS} rounds.

| way | ms |
|---|---|
| by hand: one page, no screenshots | ${hand.toFixed(0)} |
| browser(): five contexts, with screenshots | ${harness.toFixed(0)} |

| target | measured | |
|---|---|---|
| at most 2 times by hand | ${ratio.toFixed(2)} | ${ratio <= 2 ? "met" : "MISSED"} |`);
} finally {
  rmSync(evidenceDir, { recursive: true });
}
