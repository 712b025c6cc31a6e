import type { BrowserContext, Request } from "playwright";
import { clip } from "../core/text.js";
import type { Origins } from "./origins.js";

const MAX_ENTRIES = 1000;
const MAX_ENTRY_LENGTH = 1000;
const BLOCKED = "was blocked, because the page may reach only its own origin";

/** What the developer console of every page in a context would show. */
export class ConsoleLog {
  /** Errors, uncaught exceptions and failed requests. Kept apart, so that other messages cannot use up the limit. */
  readonly errors: string[] = [];
  readonly messages: string[] = [];

  constructor(context: BrowserContext, origins: Origins, appOrigin: string) {
    // The port differs on every run, and says nothing.
    const add = (list: string[], text: string) => {
      if (list.length < MAX_ENTRIES) list.push(clip(text.replaceAll(`${appOrigin}/`, "/"), MAX_ENTRY_LENGTH));
    };
    const failed = (request: Request, how: string) => {
      add(this.errors, `Failed request: ${request.method()} ${request.url()} ${how}`);
    };
    context.on("console", (message) => {
      const { url, lineNumber } = message.location();
      const isError = message.type() === "error" || message.type() === "assert";
      // Chromium's echo of a request that is reported below, or of its own request for an icon.
      if (isError && message.args().length === 0 && /^Failed to load resource: /.test(message.text())) {
        if (!/INTEGRITY|BLOCKED_BY_RESPONSE/.test(message.text())) return;
      }
      const where = isError && url ? ` (${url}:${lineNumber + 1})` : "";
      add(isError ? this.errors : this.messages, `console.${message.type()}: ${message.text()}${where}`);
    });
    context.on("weberror", (event) => {
      const { stack, message } = event.error();
      const where = /^\s+at (.*)$/m.exec(stack ?? "")?.[1];
      add(this.errors, `Uncaught exception: ${message}${where ? ` (${where})` : ""}`);
    });
    context.on("response", (response) => {
      if (response.status() >= 400) failed(response.request(), `answered ${response.status()}`);
    });
    context.on("requestfailed", (request) => {
      const reason = request.failure()?.errorText ?? "failed";
      if (origins.blocks(request.url())) failed(request, BLOCKED);
      // The page cancelled it, or navigated away.
      else if (reason !== "net::ERR_ABORTED") failed(request, reason);
    });
  }
}
