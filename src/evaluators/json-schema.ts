import * as z from "zod";
import { HarnessError, messageOf } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import { isObject } from "../core/json.js";
import type { Evaluator } from "../core/roles.js";
import { aFunction, parseOptions, trueOrFalse } from "../core/validate.js";
import { SchemaIndex } from "../models/json-schema/documents.js";
import { formatsFrom } from "../models/json-schema/formats.js";
import { link } from "../models/json-schema/link.js";
import { findProblems } from "../models/json-schema/problems.js";
import { Validator } from "../models/json-schema/validator.js";
import { timeoutOption } from "../system/process/time-limit.js";
import { valueCheck } from "./value-check.js";

/** The options of `jsonSchema`. */
export interface JsonSchemaOptions {
  /** The draft of a schema that has no `$schema`. Default: "2020-12". */
  draft?: "7" | "2019-09" | "2020-12";
  /** The schemas that `$ref` may name, by id. Nothing is fetched. */
  schemas?: Record<string, object | boolean>;
  /** Whether `format` is checked, or your own formats to check beside the usual ones. Default: true. */
  formats?: boolean | Record<string, RegExp | ((text: string) => boolean)>;
  /** Read a string output as JSON text first. Default: false. */
  parse?: boolean;
  /** Keys that look like mistaken keywords but are meant to have no effect. Default: none. */
  ignoreKeywords?: string[];
  /** A check that takes longer is an `error`. Default: 2 seconds, and 4 more for each million characters of output. */
  timeoutMs?: number;
}

const aSchema = z
  .custom<object | boolean>((value) => typeof value === "boolean" || isObject(value), {
    error: "use a JSON Schema: an object, true or false",
  })
  // A schema that zod has written as JSON Schema also has `~standard`, but is a plain object.
  .refine((value) => !isObject(value) || !("~standard" in value && ("_def" in value || "~run" in value)), {
    error: "that is not a JSON Schema, so give it to schema()",
  });

const ownFormat = z.union([z.instanceof(RegExp), aFunction<(text: string) => boolean>()]);
const optionsSchema = z.strictObject({
  draft: z.enum(["7", "2019-09", "2020-12"], { error: 'use "7", "2019-09" or "2020-12"' }).default("2020-12"),
  schemas: z.record(z.string(), aSchema, { error: "use an object that maps ids to schemas" }).default({}),
  formats: z
    .union([z.boolean(), z.record(z.string(), ownFormat)], {
      error: "use true, false, or an object that maps names to a RegExp or a function",
    })
    .default(true),
  parse: trueOrFalse.default(false),
  ignoreKeywords: z.array(z.string(), { error: "use a list of names" }).default([]),
  timeoutMs: timeoutOption,
});

/**
 * Passes an output that fits a JSON Schema. Throws `INVALID_OPTIONS` at once for a schema that is invalid, or that
 * would check less than it seems to: a misspelled keyword, an unknown format, a reference that leads nowhere.
 */
export function jsonSchema<Output = unknown>(
  schema: object | boolean,
  options: JsonSchemaOptions = {},
): Evaluator<Output> {
  parseOptions("jsonSchema", aSchema, schema, "schema");
  const { draft, schemas, formats, parse, ignoreKeywords, timeoutMs } = parseOptions(
    "jsonSchema",
    optionsSchema,
    options,
  );
  try {
    const knownFormats = formatsFrom(formats);
    const index = new SchemaIndex(schema, schemas, draft);
    const linked = link(index, { formats: knownFormats, ignoreKeywords });
    let validator = new Validator(linked, knownFormats);
    return valueCheck({
      fingerprint: fingerprintOf({ jsonSchema: schema, schemas, draft, formats, parse }),
      code: formats,
      parse,
      timeoutMs,
      findProblems: (value, announce) => findProblems(validator, value, announce),
      // ajv compiles parts of a schema as it needs them, and may have been in the midst of one.
      onInterrupted: () => {
        validator = new Validator(linked, knownFormats);
      },
    });
  } catch (cause) {
    throw new HarnessError("INVALID_OPTIONS", `jsonSchema: ${messageOf(cause)}`, { cause });
  }
}
