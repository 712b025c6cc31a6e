import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { stripVTControlCharacters } from "node:util";
import type { BrowserContext, Page, Request } from "playwright";
import { errnoOf, messageOf, StepError } from "../core/errors.js";
import { clip } from "../core/text.js";
import { unlessAborted } from "../core/timers.js";
import { AppFault, describeLog } from "./app/app.js";
import type { CheckOptions } from "./check.js";
import { ConsoleLog } from "./console-log.js";
import { Dialogs } from "./dialogs.js";
import { DEFAULT_ACTION_TIMEOUT_MS, DEFAULT_TIMEOUT_MS, DEFAULT_VIEWPORT } from "./options.js";
import type { Session } from "./session.js";

const QUIET_MS = 50;
/** A page that polls or streams is never quiet. */
const MAX_SETTLE_MS = 2000;
const ERROR_PAGE_WAIT_MS = 1000;
const GATEWAY_DOWN = [502, 503, 504];

/** Playwright's message, without its colours. */
export function reasonOf(thrown: unknown): string {
  return clip(stripVTControlCharacters(messageOf(thrown)).trim(), 2000);
}

/** A fresh browser context, with its console and dialogs recorded. */
export class Tab {
  readonly context: BrowserContext;
  readonly page: Page;
  readonly console: ConsoleLog;
  readonly dialogs: Dialogs;
  /** For one check or tool call. */
  readonly timeoutMs: number;
  readonly #session: Session;
  readonly #pending = new Set<Request>();
  #lastActivity = 0;
  #answered = false;

  /** It has not touched the app yet. A check's own settings come before the app's. */
  static async open(session: Session, check: CheckOptions = {}): Promise<Tab> {
    const viewport = check.viewport ?? session.options.viewport ?? DEFAULT_VIEWPORT;
    const context = await session.chromium.newContext({ baseURL: session.app.url, viewport, acceptDownloads: true });
    return new Tab(session, check, await context.newPage());
  }

  private constructor(session: Session, check: CheckOptions, page: Page) {
    const { options } = session;
    this.#session = session;
    this.timeoutMs = check.timeoutMs ?? options.timeoutMs ?? DEFAULT_TIMEOUT_MS;
    this.page = page;
    this.context = page.context();
    this.context.setDefaultTimeout(options.actionTimeoutMs ?? DEFAULT_ACTION_TIMEOUT_MS);
    this.context.setDefaultNavigationTimeout(this.timeoutMs);
    this.console = new ConsoleLog(this.context, session.origins, new URL(session.app.url).origin);
    this.dialogs = new Dialogs(this.context, check.dialogs ?? options.dialogs ?? "accept");
    const ended = (request: Request) => {
      this.#pending.delete(request);
      this.#lastActivity = performance.now();
    };
    this.context.on("request", (request) => request.resourceType() === "eventsource" || this.#pending.add(request));
    this.context.on("requestfinished", ended).on("requestfailed", ended);
    this.context.once("response", () => {
      this.#answered = true;
    });
  }

  /** Waits for the requests that the page has started, and those that they lead to. */
  async settle(): Promise<void> {
    const start = performance.now();
    const isQuiet = () =>
      this.#pending.size === 0 && performance.now() - Math.max(start, this.#lastActivity) >= QUIET_MS;
    while (!isQuiet() && performance.now() - start < MAX_SETTLE_MS && !this.page.isClosed()) await sleep(10);
    this.#pending.clear();
  }

  /** Loads a page. Throws an `AppFault` when the work is to blame, and a `StepError` when a `url` is down. */
  async visit(path = "", page = this.page): Promise<void> {
    const { app, options, origins } = this.#session;
    const url = new URL(path || app.url, app.url);
    const name = options.url ? `${url.origin}${url.pathname}` : url.pathname;
    let last = url.href;
    const follow = (request: Request) => {
      if (request.isNavigationRequest() && request.frame() === page.mainFrame()) last = request.url();
    };
    page.on("request", follow);
    const committed = new Promise((resolve) => page.once("framenavigated", resolve));
    const loaded = await page.goto(url.href, { timeout: 0 }).then(
      (response) => ({ status: response?.status() ?? 200, failure: undefined }),
      (error) => ({ status: 0, failure: /net::\w+/.exec(messageOf(error))?.[0] ?? reasonOf(error) }),
    );
    if (loaded.failure === undefined && loaded.status < 400) await this.settle();
    // Chromium's error page comes a moment later, and would interrupt the next navigation.
    if (loaded.failure) await within(ERROR_PAGE_WAIT_MS, committed);
    page.off("request", follow);

    if (origins.blocks(last)) {
      throw new AppFault(
        `${name} leads to ${new URL(last).origin}, which is blocked: the page may reach only its own origin.`,
        "Serve the page from the app itself, without sending the browser elsewhere.",
      );
    }
    if (loaded.failure === undefined && loaded.status < 400) return;
    const what = loaded.failure ? `could not be loaded (${loaded.failure})` : `answered ${loaded.status}`;
    const isDown = loaded.failure ? !this.#answered : GATEWAY_DOWN.includes(loaded.status);
    if (options.url && isDown) throw new StepError(`${name} ${what}. Is the app running there?`);
    const file = `${options.static === true ? "" : options.static}${name.replace(/\/$/, "/index.html")}`;
    throw new AppFault(
      this.#withLog(`The page ${name} ${what}.`),
      options.static && loaded.status === 404
        ? `Write the page to ${file.replace(/^\//, "")} in the output folder.`
        : `Make the app answer ${name} with a page and status 200.`,
    );
  }

  /** What to throw when time runs out. */
  overdue(): Error {
    const { app, options } = this.#session;
    const inTime = `within ${this.timeoutMs} ms`;
    if (options.url && !this.#answered) {
      return new StepError(`${new URL(app.url).origin} did not answer ${inTime}. Is the app running there?`);
    }
    const waiting = [...this.#pending].slice(0, 3).map((request) => ` Still waiting for ${clip(request.url(), 200)}.`);
    return new AppFault(
      this.#withLog(`Timed out: the page did not finish ${inTime}.${waiting.join("")}`),
      "Make the page load and respond in time. Look for an endless loop, or a request that is never answered.",
    );
  }

  async close(): Promise<void> {
    await this.context.close().catch(() => {});
  }

  #withLog(text: string): string {
    const { log } = this.#session.app;
    return log ? `${text} ${describeLog(log())}` : text;
  }
}

export const TIMED_OUT = Symbol("timed out");

/** Stops waiting for `work`, which may never settle, after `ms` or on an abort. An abort rejects with its reason. */
export function within<T>(ms: number, work: Promise<T>, signal?: AbortSignal): Promise<T | typeof TIMED_OUT> {
  let timer: NodeJS.Timeout | undefined;
  const overdue = new Promise<typeof TIMED_OUT>((resolve) => {
    timer = setTimeout(resolve, ms, TIMED_OUT);
  });
  const first = Promise.race([work, overdue]);
  // After an abort nothing waits for the work, whose failure would then be an unhandled rejection.
  first.catch(() => {});
  return (signal ? unlessAborted(signal, () => first) : first).finally(() => clearTimeout(timer));
}

/** Taller images are refused by models, or shrunk until they cannot be read. */
const MAX_HEIGHT = 4000;
const SCREENSHOT_TIMEOUT_MS = 10_000;

export function capture(page: Page, fullPage = false): Promise<Buffer> {
  const clip = { x: 0, y: 0, width: page.viewportSize()?.width ?? MAX_HEIGHT, height: MAX_HEIGHT };
  return page.screenshot({ timeout: SCREENSHOT_TIMEOUT_MS, ...(fullPage && { fullPage, clip }) });
}

/** Never overwrites: resolves to the name that the file got. */
export async function saveScreenshot(evidenceDir: string, label: string, png: Uint8Array): Promise<string> {
  const stem = (label.match(/[a-z\d]+/gi) ?? ["page"]).join("-").toLowerCase().slice(0, 80);
  await mkdir(evidenceDir, { recursive: true });
  for (let copy = 1; ; copy++) {
    const name = `${stem}${copy > 1 ? `-${copy}` : ""}.png`;
    try {
      await writeFile(join(evidenceDir, name), png, { flag: "wx" });
      return name;
    } catch (error) {
      if (errnoOf(error) !== "EEXIST") throw error;
    }
  }
}
