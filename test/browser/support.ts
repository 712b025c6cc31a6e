import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { dirname, join } from "node:path";
import { browser } from "harness-kit/browser";
import { onTestFinished } from "vitest";
import { tempDir } from "../support/temp.js";

export const html = (body, style = "") =>
  `<!doctype html><html lang="en"><head><meta charset="utf-8"><title>Test</title><style>${style}</style></head><body>${body}</body></html>`;

export function site(files = {}) {
  const dir = tempDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return dir;
}

/** Reviews with one criterion for each check, and gives the items by id. */
export async function review(outputDir, options, extra = {}) {
  const items = await browser(options).evaluate({
    output: "",
    outputDir,
    criteria: Object.keys(options.checks ?? {}).map((id) => ({ id, description: `${id} holds` })),
    evidenceDir: extra.evidenceDir ?? tempDir(),
    signal: new AbortController().signal,
    recordUsage: () => {},
    ...extra,
  });
  return Object.fromEntries(items.map((item) => [item.criterionId, item]));
}

/** A loopback server that notes every connection made to it. */
export async function otherServer(handler = (_request, response) => response.end("other")) {
  const server = createServer(handler);
  const seen = { connections: 0 };
  server.on("connection", () => seen.connections++);
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  onTestFinished(close);
  return { origin: `http://127.0.0.1:${server.address().port}`, seen, close };
}

/** Runs one check on many pages in one tab, which is much quicker than a context for each. */
export async function onPages(outputDir, paths, check) {
  const results = {};
  const run = async (page, visit) => {
    for (const path of paths) {
      await page.goto(`/${path}`);
      results[path] = await check.run(page, { ...visit, screenshot: async () => {} });
    }
    return true;
  };
  const { all } = await review(outputDir, { static: true, path: paths[0], timeoutMs: 170_000, checks: { all: run } });
  if (all.status !== "pass") throw new Error(`After ${Object.keys(results).at(-1)}: ${all.evidence}`);
  return results;
}
