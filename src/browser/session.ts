import type { Browser } from "playwright";
import type { ToolContext } from "../core/tool.js";
import { type App, startApp } from "./app/app.js";
import { serveFolder } from "./app/serve-folder.js";
import { findChromium, launchChromium } from "./chromium.js";
import { type AppOptions, DEFAULT_TIMEOUT_MS, longForm } from "./options.js";
import { Origins } from "./origins.js";

/** The running app and one Chromium that can reach it. */
export interface Session {
  options: AppOptions;
  app: App;
  origins: Origins;
  chromium: Browser;
  /** Safe to call again. An abort calls it too. */
  close: () => Promise<void>;
}

async function openApp(options: AppOptions, context: ToolContext): Promise<App> {
  if (options.url) return { url: options.url, close: async () => {} };
  if (options.start) return startApp(longForm(options.start), options.startTimeoutMs ?? DEFAULT_TIMEOUT_MS, context);
  return serveFolder(context.outputDir, typeof options.static === "string" ? options.static : ".");
}

/** Throws an `AppFault` when the app is to blame. */
export async function openSession(options: AppOptions, context: ToolContext): Promise<Session> {
  const { signal } = context;
  signal.throwIfAborted();
  const executablePath = await findChromium(options.executablePath);
  const parts: { close: () => Promise<void> }[] = [];
  const keep = <Part extends (typeof parts)[number]>(part: Part) => {
    parts.push(part);
    signal.throwIfAborted();
    return part;
  };
  let closing: Promise<unknown> | undefined;
  const close = async () => {
    signal.removeEventListener("abort", close);
    closing ??= Promise.allSettled(parts.map((part) => part.close()));
    await closing;
  };
  try {
    const app = keep(await openApp(options, context));
    const origins = new Origins([new URL(app.url).origin, ...(options.allowOrigins ?? [])]);
    const { args } = keep(await origins.enforce());
    const chromium = keep(await launchChromium(executablePath, args));
    signal.addEventListener("abort", close);
    return { options, app, origins, chromium, close };
  } catch (error) {
    await close();
    signal.throwIfAborted();
    throw error;
  }
}
