import { z } from "zod";
import { HarnessError, messageOf } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Evaluator } from "../core/roles.js";
import { aFunction, parseOptions } from "../core/validate.js";
import { SchemaIndex } from "./json-schema/documents.js";
import { usualFormats } from "./json-schema/formats.js";
import { link } from "./json-schema/link.js";
import { findProblems } from "./json-schema/problems.js";
import { Validator } from "./json-schema/validator.js";
import { isObject } from "./json-value.js";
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
}

const aSchema = z
  .custom<object | boolean>((value) => typeof value === "boolean" || isObject(value), {
    error: "use a JSON Schema: an object, true or false",
  })
  // A schema that zod has written as JSON Schema also has `~standard`, but is a plain object.
  .refine((value) => !isObject(value) || !("~standard" in value && ("_def" in value || "~run" in value)), {
    error: "that is not a JSON Schema, so give it to schema()",
  });

const optionsSchema = z.strictObject({
  draft: z.enum(["7", "2019-09", "2020-12"], { error: 'use "7", "2019-09" or "2020-12"' }).default("2020-12"),
  schemas: z.record(z.string(), aSchema, { error: "use an object that maps ids to schemas" }).default({}),
  formats: z
    .union(
      [z.boolean(), z.record(z.string(), z.union([z.instanceof(RegExp), aFunction<(text: string) => boolean>()]))],
      {
        error: "use true, false, or an object that maps names to a RegExp or a function",
      },
    )
    .default(true),
  parse: z.boolean({ error: "use true or false" }).default(false),
  ignoreKeywords: z.array(z.string(), { error: "use a list of names" }).default([]),
});

function formatsFrom(option: NonNullable<JsonSchemaOptions["formats"]>) {
  if (option === false) return undefined;
  const own = Object.entries(option).map(([name, format]) => [
    name,
    // `search` keeps no state between calls, as a global RegExp's `test` does; and a promise is not a yes.
    (text: string) => (format instanceof RegExp ? text.search(format) >= 0 : format(text) === true),
  ]);
  return { ...usualFormats(), ...Object.fromEntries(own) };
}

/**
 * Passes an output that fits a JSON Schema. Throws `INVALID_OPTIONS` at once for a schema that is invalid, or that
 * would check less than it seems to: a misspelled keyword, an unknown format, a reference that leads nowhere.
 */
export function jsonSchema<Output = unknown>(
  schema: object | boolean,
  options: JsonSchemaOptions = {},
): Evaluator<Output> {
  parseOptions("jsonSchema", aSchema, schema, "schema");
  const { draft, schemas, formats, parse, ignoreKeywords } = parseOptions("jsonSchema", optionsSchema, options);
  try {
    const knownFormats = formatsFrom(formats);
    const index = new SchemaIndex(schema, schemas, draft);
    const linked = link(index, { formats: knownFormats, ignoreKeywords });
    const validator = new Validator(linked, knownFormats);
    const fingerprint = fingerprintOf({ jsonSchema: schema, schemas, draft, formats, parse });
    return valueCheck(fingerprint, parse, (value) => findProblems(validator, value));
  } catch (cause) {
    throw new HarnessError("INVALID_OPTIONS", `jsonSchema: ${messageOf(cause)}`, { cause });
  }
}
