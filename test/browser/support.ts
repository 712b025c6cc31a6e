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
    evidenceDir: tempDir(),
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
