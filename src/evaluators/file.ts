import { readFile, stat } from "node:fs/promises";
import * as z from "zod";
import { errnoOf, messageOf } from "../core/errors.js";
import { fingerprintOf, hashOfCode, versionOf } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { implementing, parseOptions, wholeNumber } from "../core/validate.js";
import { realPathInside } from "../system/files/paths.js";
import { pathInOutput } from "./run-program.js";
import { parseJson } from "./value-check.js";
import { forEveryCriterion, type Verdict } from "./verdict.js";

/** The options of `file`. */
export interface FileOptions<Content = unknown> {
  /**
   * How the text becomes what the evaluator is given. A function that throws means that the file is unparsable.
   * Default: "json" for a path that ends in `.json`, and otherwise "text".
   */
  as?: "text" | "json" | ((text: string) => Content | Promise<Content>);
  /** A larger file fails unread. Default: 32 MiB. */
  maxBytes?: number;
}

const optionsSchema = z.strictObject({
  as: z
    .custom<FileOptions["as"]>((as) => as === "text" || as === "json" || typeof as === "function", {
      error: 'use "text", "json" or a function',
    })
    .optional(),
  maxBytes: wholeNumber(1).default(32 * 1024 * 1024),
});

const fail = (evidence: string, fix: string): Verdict => ({ status: "fail", evidence, fix });

async function readText(outputDir: string, path: string, maxBytes: number): Promise<string | Verdict> {
  const writeIt = `Write ${path} as an ordinary file in the output directory.`;
  const notText = fail(`${path} is not UTF-8 text.`, "Save it as UTF-8.");
  try {
    const real = await realPathInside(outputDir, path);
    if (!real) return fail(`${path} is a link that leads out of the output directory.`, writeIt);
    const stats = await stat(real);
    if (!stats.isFile()) return fail(`${path} is not a file.`, writeIt);
    if (stats.size > maxBytes) return fail(`${path} has ${stats.size} bytes.`, `Keep it within ${maxBytes} bytes.`);
    const text = new TextDecoder("utf-8", { fatal: true }).decode(await readFile(real));
    // UTF-16 can be valid UTF-8, with a NUL between its letters that would hide every banned word.
    return text.includes("\0") ? notText : text;
  } catch (error) {
    const code = errnoOf(error) ?? "";
    if (code === "ERR_ENCODING_INVALID_ENCODED_DATA") return notText;
    if (["ENOENT", "ENOTDIR", "ELOOP"].includes(code)) return fail(`${path} is missing.`, writeIt);
    throw error;
  }
}

async function parse(text: string, path: string, as: FileOptions["as"]): Promise<{ value: unknown } | Verdict> {
  if (typeof as === "function") {
    try {
      return { value: await as(text) };
    } catch (error) {
      return fail(`${path} cannot be parsed: ${messageOf(error)}`, `Write ${path} in the form that is expected.`);
    }
  }
  if (as === "text") return { value: text };
  const read = parseJson(text, path);
  // An evaluator with `parse: true` would read such a string again, and pass a file that no program could use.
  if ("value" in read && typeof read.value === "string" && "value" in parseJson(read.value, path)) {
    return fail(`${path} holds JSON inside a JSON string.`, "Write the value itself, encoded once.");
  }
  return read;
}

/**
 * Has `evaluator` judge a file in `outputDir` in place of the output: the value in a `.json` file, or the text of any
 * other. A file that is missing, unparsable, too large or a link out of `outputDir` is a `fail`.
 */
export function file<Content>(
  path: string,
  evaluator: Evaluator<Content>,
  options: FileOptions<Content> = {},
): Evaluator<unknown> {
  parseOptions("file", pathInOutput, path, "path");
  parseOptions("file", implementing("evaluate"), evaluator, "evaluator");
  const { as = /\.json$/i.test(path) ? "json" : "text", maxBytes } = parseOptions("file", optionsSchema, options);
  return {
    fingerprint: fingerprintOf({ file: path, as, evaluator: evaluator.fingerprint }),
    version: (where) => hashOfCode(path, as, maxBytes, versionOf([evaluator], where)),
    needsDirectory: true,
    covers: evaluator.covers?.bind(evaluator),
    names: evaluator.names?.bind(evaluator),
    assertCriteria: evaluator.assertCriteria?.bind(evaluator),
    evaluate: async (submission) => {
      const text = await readText(submission.outputDir, path, maxBytes);
      const read = typeof text === "string" ? await parse(text, path, as) : text;
      submission.signal.throwIfAborted();
      if ("status" in read) return forEveryCriterion(submission, read);
      const items = await evaluator.evaluate({ ...submission, output: read.value as Content, outputSchema: undefined });
      return items.map((item) =>
        item?.status === "fail" && item.evidence ? { ...item, evidence: `In ${path}:\n${item.evidence}` } : item,
      );
    },
  };
}
