import { isAbsolute } from "node:path";
import * as z from "zod";
import { isInside } from "../core/paths.js";
import { LONGEST_TIMER_MS } from "../core/timers.js";
import { someText, wholeNumber } from "../core/validate.js";
import type { DialogAnswer } from "./dialogs.js";

export const DEFAULT_TIMEOUT_MS = 30_000;
export const DEFAULT_ACTION_TIMEOUT_MS = 5_000;
export const DEFAULT_VIEWPORT: Viewport = { width: 1280, height: 800 };

/** In CSS pixels, from 100 to 4,000 each way. */
export interface Viewport {
  width: number;
  height: number;
}

/** A program that serves the app on the port in `PORT`. `{port}` in an argument becomes that port too. */
export interface StartCommand {
  command: string;
  args?: readonly string[];
  /** A folder in `outputDir`. Default: `outputDir`. */
  cwd?: string;
  /** Added to a clean environment. */
  env?: Readonly<Record<string, string | undefined>>;
  /** Joins the command and its arguments into a shell line. Default: false. */
  shell?: boolean;
}

/** Where the app is and how it is visited. Give exactly one of `static`, `start` and `url`. */
export interface AppOptions {
  /** Serves `outputDir`, or this folder in it. */
  static?: true | string;
  /** Runs in `outputDir` with a free port in `PORT`: a shell line, a program and its arguments, or the long form. */
  start?: string | readonly string[] | StartCommand;
  /** An app that is already running. */
  url?: string;
  /** The page to open. Default: "/", or `url` as it is. */
  path?: string;
  /** How long `start` has to answer. Default: 30,000. */
  startTimeoutMs?: number;
  /** Origins that the page may reach besides its own, such as "https://*.example.com". "*" allows all. Default: none. */
  allowOrigins?: readonly string[];
  /** Default: `HARNESS_KIT_CHROMIUM`, then Chromium or Chrome on PATH, then Playwright's own. */
  executablePath?: string;
  /** Default: 1280 by 800. */
  viewport?: Viewport;
  /** How native dialogs are answered. Default: "accept". */
  dialogs?: DialogAnswer;
  /** For each check or tool call, loading included. Default: 30,000. */
  timeoutMs?: number;
  /** How long one click or wait looks for its element. Default: 5,000. */
  actionTimeoutMs?: number;
}

export function webUrl(text: string, base?: string): URL | undefined {
  const url = URL.canParse(text, base) ? new URL(text, base) : undefined;
  return url?.protocol === "http:" || url?.protocol === "https:" ? url : undefined;
}

function isOrigin(text: string): boolean {
  const url = webUrl(text);
  return url !== undefined && url.href === `${url.origin}/` && /^((\*\.)?[\w.-]+|\[.+\])$/.test(url.hostname);
}

export const pixels = z.number({ error: "use a whole number from 100 to 4000" }).int().min(100).max(4000);
export const selectors = z.array(someText, { error: "use a list of CSS selectors" });
const milliseconds = wholeNumber(1).max(LONGEST_TIMER_MS, { error: `use at most ${LONGEST_TIMER_MS}` });
const folder = someText.refine((path) => !isAbsolute(path) && isInside("output", `output/${path}`), {
  error: "use a folder inside outputDir, by its relative path",
});

/** What both the app and a single check can set. */
export const visitShape = {
  path: someText
    .refine((path) => webUrl(path, "http://app.invalid")?.host === "app.invalid", {
      error: 'use a path in the app, such as "/cart"',
    })
    .optional(),
  viewport: z.strictObject({ width: pixels, height: pixels }, { error: "use { width, height }" }).optional(),
  dialogs: z
    .union([z.enum(["accept", "dismiss"]), z.strictObject({ text: z.string() })], {
      error: 'use "accept", "dismiss" or { text }',
    })
    .optional(),
  timeoutMs: milliseconds.optional(),
};

const startCommand = z.strictObject({
  command: someText,
  args: z.array(z.string()).optional(),
  cwd: folder.optional(),
  env: z.record(z.string(), z.string().optional()).optional(),
  shell: z.boolean().optional(),
});

export const appSchema = z
  .strictObject(
    {
      ...visitShape,
      static: z.union([z.literal(true), folder], { error: "use true, or a folder inside outputDir" }).optional(),
      start: z
        .union([someText, z.tuple([someText], z.string()), startCommand], {
          error: 'use "npm start", ["node", "server.js"] or { command, args, cwd, env, shell }',
        })
        .optional(),
      url: someText.refine((url) => webUrl(url), { error: "use a full http:// or https:// address" }).optional(),
      startTimeoutMs: milliseconds.optional(),
      allowOrigins: z
        .array(
          someText.refine((text) => text === "*" || isOrigin(text), {
            error: 'use an origin with no path, such as "https://cdn.example.com", or "*"',
          }),
          { error: "use a list of origins" },
        )
        .optional(),
      executablePath: someText.optional(),
      actionTimeoutMs: milliseconds.optional(),
    },
    { error: "use an object with static, start or url" },
  )
  .refine((options) => [options.static, options.start, options.url].filter(Boolean).length === 1, {
    error: "give exactly one of static, start and url",
  });

export function longForm(start: NonNullable<AppOptions["start"]>): StartCommand {
  if (typeof start === "string") return { command: start, shell: true };
  return "command" in start ? start : { command: start[0] as string, args: start.slice(1) };
}

/** A local server takes whatever port is free, so its port says nothing about the app. */
function identityOfUrl(address: string): string {
  const url = Object.assign(new URL(address), { username: "", password: "" });
  if (/^((.+\.)?localhost|127(\.\d+){3}|\[::1\])$/.test(url.hostname)) url.port = "";
  return url.href;
}

/** The settings that can change a verdict. Limits are left out, and so is `env`, which can hold credentials. */
export function identityOf(options: AppOptions): unknown {
  const { path, viewport, dialogs, allowOrigins } = options;
  const start = options.start && { ...longForm(options.start), env: undefined };
  const url = options.url && identityOfUrl(options.url);
  return { static: options.static, start, url, path, viewport, dialogs, allowOrigins };
}
