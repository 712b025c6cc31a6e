import { randomBytes, timingSafeEqual } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import { createRequire } from "node:module";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import * as z from "zod";
import { HarnessError, messageOf } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { parseOptions, wholeNumber } from "../../core/validate.js";
import { Html, hashSource, html, pageFrame } from "../report/html.js";
import { readTarget, type ViewOptions, viewOptionsShape, type Where } from "../target.js";
import { oneLine } from "../words.js";
import { takeAnswer } from "./answer.js";
import { Catalog } from "./catalog.js";
import { screensOf } from "./screens.js";
import { pageScript } from "./script.js";
import { REVIEW_STYLES } from "./styles.js";

const HOST = "127.0.0.1";
/** A browser keeps drafts by port, so the same one is used whenever it is free. */
const USUAL_PORT = 4747;
/** How long the first page waits for a complete list. A larger batch fills in while it is shown. */
const FIRST_READ_MS = 150;
const MAX_ANSWER_BYTES = 20_000_000;
const HEADERS = {
  "cache-control": "no-store",
  "content-security-policy": "frame-ancestors 'none'",
  "referrer-policy": "same-origin",
  "x-content-type-options": "nosniff",
};
const STATUS_OF: Record<string, number> = {
  INVALID_OPTIONS: 400,
  NOT_FOUND: 404,
  WRONG_STATUS: 409,
  WORKDIR_LOCKED: 409,
  STORE_UNAVAILABLE: 503,
};

/** The options of `serveReview`. */
export interface ServeReviewOptions extends ViewOptions {
  /** The port on 127.0.0.1. 0 takes any that is free. Default: 4747, or any other if that is in use. */
  port?: number;
  /** The reviewer's name, until they type another on the page. Default: none. */
  by?: string;
  /** The command that runs the work again, which the page shows where an answer waits for a run. Default: none. */
  runCommand?: string;
}

/** A review page that is being served. */
export interface ReviewServer {
  /** Holds the token. Whoever has it, and can reach the port, can read and answer every item. */
  url: string;
  close: () => Promise<void>;
}

const optionsSchema = z.strictObject({
  port: wholeNumber(0)
    .refine((port) => port < 65_536, { error: "use a port up to 65535" })
    .optional(),
  by: z.string().optional(),
  runCommand: z.string().optional(),
  ...viewOptionsShape,
});

const paramsOf = ({ url = "" }: IncomingMessage) => Object.fromEntries(new URLSearchParams(url.split("?")[1]));

function reply(response: ServerResponse, status: number, body: string, type = "text/plain"): void {
  response.writeHead(status, { ...HEADERS, "content-type": `${type}; charset=utf-8` }).end(body);
}

/** Any port will do in `Host`, for the sake of an SSH tunnel. A name that a stranger could point here will not. */
function refusalOf(request: IncomingMessage, token: string): string | undefined {
  const { host = "", origin = `http://${host}` } = request.headers;
  if (!/^(127\.0\.0\.1|localhost)(:\d+)?$/.test(host) || origin !== `http://${host}`) {
    return "This page answers only at 127.0.0.1 or localhost. Open the link that harness-kit review printed.";
  }
  const digestOf = (text: string) => Buffer.from(sha256(text));
  if (timingSafeEqual(digestOf(paramsOf(request).token ?? ""), digestOf(token))) return undefined;
  return "Open the whole link that harness-kit review printed when it last started.";
}

function scriptText(): string {
  const morphdom = readFileSync(createRequire(import.meta.url).resolve("morphdom/dist/morphdom-umd.min.js"), "utf8");
  // Compilers that keep function names, such as tsx, wrap inner functions in `__name`.
  return `${morphdom};((__name) => (${pageScript})(morphdom))((f) => f)`;
}

function frame(name: string, by: string | undefined, screen: Html, script: string): string {
  const body = html`${screen}<footer class="quiet"><p id="notice" role="status" data-by="${by}"></p>
    <button type="button" id="undo-last" data-do="undo" data-key="z" hidden><span></span> <kbd aria-hidden="true">z</kbd></button>
    <p class="keys"><kbd>j</kbd> next · <kbd>k</kbd> previous · <kbd>/</kbd> search · <kbd>n</kbd> note ·
    <kbd>Esc</kbd> leave a field · a button's letter, then <kbd>Enter</kbd>, answers</p></footer>
    <script>${new Html(script)}</script>`;
  const allowed = `; connect-src 'self'; script-src ${hashSource(script)}`;
  return pageFrame(`Review: ${oneLine(name, 80)}`, REVIEW_STYLES, body, allowed);
}

/**
 * Serves the page on which people review the sprint, batch or project in `dir`, also while it runs. It listens on
 * loopback only. Throws as `readStatus` does, and `INVALID_OPTIONS` if the port cannot be used.
 */
export async function serveReview(dir: Where, options: ServeReviewOptions = {}): Promise<ReviewServer> {
  const { port, by, runCommand, ...view } = parseOptions("serveReview", optionsSchema, options);
  const catalog = new Catalog(await readTarget("serveReview", dir, view));
  const { default: polka } = await import("polka");
  const [token, script] = [randomBytes(18).toString("base64url"), scriptText()];
  const screenFor = screensOf(catalog, token, runCommand);
  const render = (request: IncomingMessage) => catalog.promptly(() => screenFor(paramsOf(request)));

  const app = polka({
    onError: (error, _request, response) => {
      const { code = "", status = 500 } = error as { code?: string; status?: number };
      reply(response, STATUS_OF[code] ?? status, status === 404 ? "There is no such page." : messageOf(error));
    },
  })
    .use((request, response, next) => {
      const refusal = refusalOf(request, token);
      return refusal ? reply(response, 403, refusal) : next();
    })
    .get("/", async (request, response) => {
      if (catalog.loading) await Promise.race([catalog.refresh(), setTimeout(FIRST_READ_MS)]);
      reply(response, 200, frame(catalog.name, by, await render(request), script), "text/html");
    })
    .get("/screen", async (request, response) => {
      const { markup } = await render(request);
      const version = sha256(markup).slice(0, 16);
      reply(response.setHeader("x-version", version), 200, version === request.query.version ? "" : markup);
    })
    .post("/answer", async (request, response) => {
      if (!(Number(request.headers["content-length"]) <= MAX_ANSWER_BYTES))
        return reply(response, 413, "The answer is over 20 MB, so it was not recorded. Use harness-kit answer.");
      const sent = await json(request).catch(() => undefined);
      const { text, seq = "" } = await catalog.promptly(() => takeAnswer(catalog, sent));
      reply(response.setHeader("x-seq", seq), 200, text);
    });

  const server = createServer((request, response) => app.handler(request as never, response, undefined as never));
  const listen = (on: number) => once(server.listen(on, HOST), "listening");
  await listen(port ?? USUAL_PORT)
    .catch((error) => (port === undefined ? listen(0) : Promise.reject(error)))
    .catch((cause) => {
      throw new HarnessError("INVALID_OPTIONS", `Cannot serve the page: ${messageOf(cause)}. Use another port.`, {
        cause,
      });
    });
  void catalog.refresh();
  return {
    url: `http://${HOST}:${(server.address() as AddressInfo).port}/?token=${token}`,
    close: async () => {
      const closed = new Promise((done) => server.close(done));
      server.closeAllConnections();
      await Promise.all([closed, catalog.close()]);
    },
  };
}
