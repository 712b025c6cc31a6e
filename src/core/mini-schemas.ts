// All that runSprint imports is written in zod/mini, which is 65 KB less in an app's bundle. validate.ts has the same
// parts in full zod, with these messages.
import * as z from "zod/mini";

export const SOME_TEXT = { error: "use some text" };
export const SCORE = { error: "use a number from 0 to 1" };
export const PATH = { error: "use the path of a directory" };
export const SIGNAL = { error: "use an AbortSignal" };
export const FUNCTION = { error: "use a function" };
export const atLeast = (least: number): { error: string } => ({ error: `use a whole number of ${least} or more` });
export const isFunction = (value: unknown): boolean => typeof value === "function";

export function havingFunctions(members: string[]): [(value: unknown) => boolean, { error: string }] {
  return [
    (value) => members.every((member) => isFunction((value as Record<string, unknown>)?.[member])),
    { error: `use an object with the function${members.length > 1 ? "s" : ""} ${members.join(" and ")}` },
  ];
}

export const someText = z.string(SOME_TEXT).check(z.regex(/\S/, SOME_TEXT));
export const score = z.number(SCORE).check(z.gte(0), z.lte(1));
export const pathSchema = z.string(PATH).check(z.regex(/^[^\0]+$/));
export const trueOrFalse = z.boolean({ error: "use true or false" });
export const optionalText = z.optional(z.string());

export const wholeNumber = (least: number): z.ZodMiniType<number> => z.int(atLeast(least)).check(z.gte(least));
export const aFunction = <F>(): z.ZodMiniType<F> => z.custom<F>(isFunction, FUNCTION);
export const implementing = <T>(...members: string[]): z.ZodMiniType<T> => z.custom<T>(...havingFunctions(members));
