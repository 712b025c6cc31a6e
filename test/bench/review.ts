// The review page on a batch of 10,000, served by the built command and shown in Chromium: npm run build first.
// With STORE=postgres the batch is in Postgres, as `review-postgres` runs it.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { postgresStore } from "harness-kit/stores";
import { chromium } from "playwright";
import { findChromium } from "../../src/browser/chromium.js";
import { callBatch } from "../review/calls.js";
import { startPostgres } from "../support/postgres.js";

const ITEMS = 10_000;
const ROUNDS = 21;
const cli = join(import.meta.dirname, "../../dist/cli.js");
const root = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));

function row(name, times, targetMs) {
  const sorted = times.toSorted((a, b) => a - b);
  const [median, worst] = [sorted[Math.floor(sorted.length / 2)], sorted.at(-1)];
  const target = targetMs ? `${targetMs} ms: ${median <= targetMs ? "met" : "missed"}` : "";
  console.log(`| ${name} | ${Math.round(median)} ms | ${Math.round(worst)} ms | ${target} |`);
}

/** In the page: from `act` until the frame after another item is shown. */
const untilAnotherItem = (act) => `new Promise((resolve) => {
  const keyOf = () => document.querySelector("#item")?.dataset.key;
  const [before, start] = [keyOf(), performance.now()];
  const look = () => requestAnimationFrame(keyOf() === before ? look : () => resolve(performance.now() - start));
  ${act};
  look();
})`;

const browser = await chromium.launch({ executablePath: await findChromium() });
const servers = [];
const postgres = process.env.STORE === "postgres" ? await startPostgres({ fsync: true }) : undefined;
const env = { ...process.env, HARNESS_KIT_POSTGRES_URL: postgres?.url };
try {
  await callBatch(root, ITEMS, {
    store: postgres && postgresStore(postgres.pool()),
    shape: (text) => text.padEnd(2048, " And so the call went on."),
  });
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const [cold, opened, complete] = [[], [], []];
  for (let round = 0; round < 3; round++) {
    await page.goto("about:blank");
    servers.at(-1)?.kill();
    const start = performance.now();
    servers.push(spawn(process.execPath, [cli, "review", root, "--port", "0"], { env }));
    const [printed] = await once(servers.at(-1).stdout, "data");
    const printedAt = performance.now();
    await page.goto(String(printed).match(/http\S+/)[0]);
    await page.waitForSelector("#item");
    opened.push(performance.now() - printedAt);
    cold.push(performance.now() - start);
    await page.getByText("All (10,000)").waitFor({ timeout: 120_000 });
    complete.push(performance.now() - start);
  }
  const repeated = async (measure) => {
    const times = [];
    for (let round = 0; round < ROUNDS; round++) times.push(await measure(round));
    return times;
  };
  const inPage = (act) => repeated((round) => page.evaluate(untilAnotherItem(act(round))));
  const reload = async () => {
    const start = performance.now();
    await page.reload();
    return performance.now() - start;
  };
  const search = (round) => `const box = document.querySelector("[name=q]"); box.value = "order ${7100 + round * 431}";
    box.dispatchEvent(new Event("input", { bubbles: true }))`;

  console.log("| 10,000 items with outputs of 2 KB | median | slowest | target |\n|---|---|---|---|");
  row("from opening the link, as soon as it is printed, to the first item", opened, 2000);
  row("from starting the command to the first item", cold, 2000);
  row("from starting the command until every item is listed", complete);
  row("a reload", await repeated(reload), 2000);
  row("the next item", await inPage(() => 'document.querySelector("[data-key=j]").click()'), 200);
  row("an answer, and the next item", await inPage(() => 'document.querySelector("[data-do=accept]").click()'), 200);
  row("a search", await inPage(search), 200);
  await page.getByText("Spot checks").click();
  await page.waitForSelector("#rate");
  row("a spot check, and the next", await inPage(() => 'document.querySelector("[data-do=confirm]").click()'), 200);
} finally {
  servers.at(-1)?.kill();
  await browser.close();
  await postgres?.stop();
  rmSync(root, { recursive: true, force: true });
}
