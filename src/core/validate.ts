// The parts of option schemas. What runSprint imports uses mini-schemas.ts instead.
import * as z from "zod";
import * as mini from "./mini-schemas.js";
import type { SprintStore } from "./store.js";

export function wholeNumber(least: number): z.ZodNumber {
  return z.number(mini.atLeast(least)).int().min(least);
}

export const positiveNumber = z.number({ error: "use a number above 0" }).positive();

export const someText = z.string(mini.SOME_TEXT).regex(/\S/, mini.SOME_TEXT);
export const score = z.number(mini.SCORE).min(0).max(1);
export const pathSchema = z.string(mini.PATH).regex(/^[^\0]+$/);
export const abortSignal = z.instanceof(AbortSignal, mini.SIGNAL);

export function aFunction<F>(): z.ZodType<F> {
  return z.custom<F>(mini.isFunction, mini.FUNCTION);
}

/** Checks for an object with these functions and passes it through as it is, so a class keeps its `this`. */
export function implementing<T>(...members: string[]): z.ZodType<T> {
  return z.custom<T>(...mini.havingFunctions(members));
}

export const storeSchema = implementing<SprintStore>("acquire", "read");

export { describeIssues, formatPath, parseOptions, show } from "./parse-options.js";
