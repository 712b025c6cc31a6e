// Serves a page where a draft appears, fails a criterion and is fixed.
// npx tsx examples/web-route/main.ts [--model NAME] [--base-url URL] [--port N]
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { Model } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { modelFromName } from "harness-kit/models";
import { memoryStore } from "harness-kit/stores";
import { advertRoute } from "./route.js";

const one = { type: "string" } as const;
const { values } = parseArgs({ options: { model: one, "base-url": one, port: one } });

const DRAFTS = [
  "An amazing find, perfect for every home. Order today.",
  "Made with care, and fairly priced. Order today.",
];

/** Stands in for a model: it types out a bad draft, and a good one once it is told of a fail. */
const scripted: Model = async ({ prompt, onText }) => {
  const text = DRAFTS[prompt.includes("FAILED") ? 1 : 0] as string;
  for (const word of text.split(/(?<= )/)) {
    await sleep(100);
    onText?.(word);
  }
  return { text };
};

const model = values.model
  ? (modelFromName(values.model, { baseURL: values["base-url"] }) ?? claudeModel({ model: values.model }))
  : scripted;
// With several instances: postgresStore(new pg.Pool())
const advert = advertRoute(model, memoryStore());
const page = readFileSync(new URL("page.html", import.meta.url));

// A framework would do this part.
const server = createServer(async ({ url = "", headers }, reply) => {
  if (!url.startsWith("/advert?")) return reply.writeHead(200, { "content-type": "text/html" }).end(page);
  const lastEventId = String(headers["last-event-id"] ?? "");
  const response = advert(new Request(`http://localhost${url}`, { headers: { "last-event-id": lastEventId } }));
  reply.writeHead(response.status, Object.fromEntries(response.headers));
  const body = (response.body as ReadableStream<Uint8Array>).getReader();
  reply.on("close", () => body.cancel());
  for (let chunk = await body.read(); !chunk.done; chunk = await body.read()) reply.write(chunk.value);
  return reply.end();
});

server.listen(Number(values.port ?? 3000), "127.0.0.1", () => {
  console.log(
    values.model ? `${values.model} writes the drafts.` : "The drafts are scripted; --model NAME uses a model.",
  );
  console.log(`Open http://127.0.0.1:${(server.address() as AddressInfo).port}/?product=Rye+bread`);
});
