import { setTimeout as sleep } from "node:timers/promises";
import * as z from "zod";
import { plural } from "../../core/text.js";
import { someText, wholeNumber } from "../../core/validate.js";
import { type BrowserCheck, type CheckOptions, defineCheck, listed } from "../check.js";
import { unlessBlank } from "./blank.js";

/** The options of `noConsoleErrors`. */
export interface NoConsoleErrorsOptions extends CheckOptions {
  /** Errors that contain one of these texts or match one of these patterns do not count. Default: none. */
  ignore?: readonly (string | RegExp)[];
  /** How long to keep listening once the page has loaded. Default: 250. */
  waitMs?: number;
}

const shape = {
  ignore: z.array(z.union([someText, z.instanceof(RegExp)], { error: "use a text or a RegExp" })).default([]),
  waitMs: wholeNumber(0).max(600_000, { error: "use at most 600000" }).default(250),
};

/** Fails on console errors, uncaught exceptions, and requests that fail, are blocked, or answer 400 or above. */
export function noConsoleErrors(options: NoConsoleErrorsOptions = {}): BrowserCheck {
  return defineCheck("noConsoleErrors", shape, options, ({ ignore, waitMs }) =>
    unlessBlank(async (_page, { errors, signal }) => {
      await sleep(waitMs, undefined, { signal });
      const counts = (error: string) =>
        !ignore.some((each) => (typeof each === "string" ? error.includes(each) : error.search(each) >= 0));
      const found = [...new Set(errors)].filter(counts);
      if (found.length === 0) return { status: "pass", evidence: "No console errors and no failed requests." };
      return {
        status: "fail",
        evidence: `${plural(found.length, "error")} in the browser:\n${listed(found)}`,
        fix: "Fix the cause of each error. Every request must succeed, and the app must serve what it loads itself.",
      };
    }),
  );
}
