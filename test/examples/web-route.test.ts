import { createInterface } from "node:readline";
import { execaNode } from "execa";
import { chromium } from "playwright";
import { expect, onTestFinished, test } from "vitest";
import { findChromium } from "../../src/browser/chromium.js";
import { hasChromium } from "../support/chromium.js";

test.runIf(hasChromium)("a draft appears bit by bit, fails, and is fixed, across a reload", async () => {
  const server = execaNode("examples/web-route/main.ts", ["--port", "0"], {
    nodeOptions: ["--import", "tsx"],
    reject: false,
  });
  const browser = await chromium.launch({ executablePath: await findChromium() });
  onTestFinished(async () => {
    server.kill();
    await Promise.all([server, browser.close()]);
  });
  let url = "";
  for await (const line of createInterface(server.stdout)) {
    url = /http\S+/.exec(line)?.[0] ?? "";
    if (url) break;
  }
  const page = await browser.newPage();
  await page.goto(url);
  await page.getByText("An amazing").waitFor();
  await page.reload();
  await page.getByText("The sprint passed.").waitFor();
  expect(await page.locator("blockquote").allTextContents()).toEqual([
    expect.stringContaining("amazing"),
    expect.stringContaining("fairly priced"),
  ]);
  expect(await page.locator(".fail").allTextContents()).toEqual([expect.stringMatching(/^plain: fail.*perfect/s)]);
});
