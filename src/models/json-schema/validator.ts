import { Ajv, type ErrorObject, type FuncKeywordDefinition } from "ajv";
import { fingerprintOf } from "../../core/fingerprint.js";
import { isObject } from "../../core/json.js";
import { preview } from "../../core/text.js";
import { type Announce, stepsOf } from "../../system/process/time-limit.js";
import type { KnownFormat, TextTest } from "./formats.js";
import type { Schema, SchemaObject } from "./keywords.js";
import { type LinkedSchema, toRegExp } from "./link.js";

/** Gives the same text for equal JSON values. ajv's own comparison trips on keys such as `valueOf`. */
function identityOf(value: unknown): string {
  return typeof value === "object" && value !== null ? `#${fingerprintOf(value)}` : `${typeof value} ${value}`;
}

/** The positions of the first two equal items, in linear time. */
export function firstRepeat(items: unknown[]): [number, number] | undefined {
  const seen = new Map<string, number>();
  for (const [position, item] of items.entries()) {
    const identity = identityOf(item);
    const earlier = seen.get(identity);
    if (earlier !== undefined) return [earlier, position];
    seen.set(identity, position);
  }
  return undefined;
}

function decimalOf(number: number): { digits: bigint; exponent: number } {
  const [digits = "", exponent] = number.toExponential().split("e");
  return { digits: BigInt(digits.replace(".", "")), exponent: Number(exponent) - (digits.split(".")[1]?.length ?? 0) };
}

/** Divides in decimal, as the numbers were written: in binary, 19.99 is not a multiple of 0.01. */
function isMultiple(value: number, of: number): boolean {
  const [a, b] = [decimalOf(value), decimalOf(of)];
  const least = Math.min(a.exponent, b.exponent);
  const scaled = ({ digits, exponent }: typeof a) => digits * 10n ** BigInt(exponent - least);
  return scaled(a) % scaled(b) === 0n;
}

/** ajv copies its list of errors at each failing reference, which takes quadratic time on a long array. */
function appendErrorsInPlace(code: string): string {
  return code.replaceAll(
    ": vErrors.concat(",
    ": ((more) => { for (const e of more) vErrors.push(e); return vErrors; })(",
  );
}

/** ajv over a linked schema, with our own code for the keywords that it gets wrong or explains badly. */
export class Validator {
  readonly root: Schema;
  readonly #targets: Map<string, Schema>;
  readonly #ajv: Ajv;
  #verdicts = new WeakMap<object, Map<Schema, boolean>>();
  #announce: Announce = () => {};

  constructor({ root, targets }: LinkedSchema, formats: Record<string, KnownFormat> | undefined) {
    this.root = root;
    this.#targets = targets;
    this.#ajv = new Ajv({
      allErrors: true,
      verbose: true,
      ownProperties: true,
      strict: false,
      strictNumbers: true,
      meta: false,
      validateSchema: false,
      logger: false,
      formats: Object.fromEntries(
        Object.entries(formats ?? {}).map(([name, format]) => [
          name,
          "asIs" in format ? format.asIs : this.#announced(`the format "${name}"`, format),
        ]),
      ),
      code: {
        process: appendErrorsInPlace,
        regExp: Object.assign((source: string) => this.#pattern(source), { code: "" }),
      },
    });
    for (const definition of this.#ownKeywords()) {
      this.#ajv.removeKeyword(definition.keyword as string).addKeyword({ ...definition, errors: false });
    }
    for (const [id, target] of targets) this.#ajv.addSchema({ allOf: [target] }, id);
    this.#ajv.compile(root);
  }

  /** Call it before each new value: a caller may have changed an object since it was last seen. */
  begin(announce: Announce): void {
    this.#verdicts = new WeakMap();
    this.#announce = announce;
  }

  #announced(name: string, { test, maxSteps }: TextTest): TextTest["test"] {
    return (text) => {
      this.#announce(() => `matching ${name} against ${preview(text)}`, maxSteps(text.length));
      return test(text);
    };
  }

  /** ajv tells patterns apart by their `toString`. */
  #pattern(source: string): { test: TextTest["test"]; toString: () => string } {
    const pattern = toRegExp(source);
    const matcher = { test: (text: string) => pattern.test(text), maxSteps: stepsOf(pattern) };
    return { test: this.#announced(`the pattern /${source}/`, matcher), toString: () => String(pattern) };
  }

  errors(schema: Schema, value: unknown): ErrorObject[] | undefined {
    const validate = this.#ajv.compile(schema);
    return validate(value) === true ? undefined : [...(validate.errors ?? [])];
  }

  /** Verdicts are remembered, or a recursive schema would judge each level twice as often as the one above. */
  fits(schema: Schema, value: unknown): boolean {
    if (typeof value !== "object" || value === null) return !this.errors(schema, value);
    const verdicts = this.#verdicts.get(value) ?? new Map<Schema, boolean>();
    this.#verdicts.set(value, verdicts);
    if (!verdicts.has(schema)) verdicts.set(schema, !this.errors(schema, value));
    return verdicts.get(schema) === true;
  }

  /** A subschema as text for a message, with its own references written out. */
  show(schema: Schema): string {
    const tidy = (key: string, value: unknown) => (key === "containsEvaluates" ? undefined : value);
    return JSON.stringify(schema, tidy).replace(/\{"\$ref":"(urn:target:\d+)"\}/g, (_reference, id) =>
      JSON.stringify(this.#targets.get(id), tidy),
    );
  }

  /** The entries of `value` that are left for the `unevaluatedProperties` or `unevaluatedItems` of `schema`. */
  unevaluated(schema: SchemaObject, value: object): [string | number, unknown][] {
    const rest = Array.isArray(value) ? "unevaluatedItems" : "unevaluatedProperties";
    let left: [string | number, unknown][] = Array.isArray(value) ? [...value.entries()] : Object.entries(value);
    const applied = new Set<Schema>([schema]);
    for (const each of applied) {
      if (!isObject(each)) continue;
      if (each !== schema && rest in each) return [];
      const evaluates = Array.isArray(value) ? this.#itemsOf(each) : this.#propertiesOf(each);
      left = left.filter(([key, part]) => !evaluates(key, part));
      for (const next of this.#appliedInPlace(each, value)) applied.add(next);
    }
    return left;
  }

  #propertiesOf({ properties, patternProperties, additionalProperties }: SchemaObject) {
    const patterns = Object.keys(patternProperties ?? {}).map((source) => this.#pattern(source));
    return (name: string | number): boolean =>
      additionalProperties !== undefined ||
      Object.hasOwn(properties ?? {}, name) ||
      patterns.some((pattern) => pattern.test(String(name)));
  }

  #itemsOf({ items, additionalItems, contains, containsEvaluates }: SchemaObject) {
    const prefix = Array.isArray(items) && additionalItems === undefined ? items.length : Number.POSITIVE_INFINITY;
    return (position: string | number, item: unknown): boolean =>
      (items !== undefined && Number(position) < prefix) ||
      (containsEvaluates === true && this.fits(contains as Schema, item));
  }

  /** Subschemas that must fit are not tried here: where one does not, the value has failed already. */
  #appliedInPlace(schema: SchemaObject, value: object): Schema[] {
    const { allOf = [], anyOf = [], oneOf = [] } = schema as Record<string, Schema[]>;
    const applied: unknown[] = [...allOf, ...[...anyOf, ...oneOf].filter((branch) => this.fits(branch, value))];
    if ("if" in schema)
      applied.push(...(this.fits(schema.if as Schema, value) ? [schema.if, schema.then] : [schema.else]));
    return [...applied, this.#targets.get(schema.$ref as string)].filter(isObject);
  }

  #ownKeywords(): FuncKeywordDefinition[] {
    const among = (allowed: unknown[]) => {
      const identities = new Set(allowed.map(identityOf));
      return (value: unknown) => identities.has(identityOf(value));
    };
    const fitting = (branches: Schema[], value: unknown) => branches.filter((branch) => this.fits(branch, value));
    const unevaluated = (rest: Schema, parent: SchemaObject) => (value: object) =>
      this.unevaluated(parent, value).every(([, part]) => this.fits(rest, part));
    return [
      { keyword: "enum", compile: among },
      { keyword: "const", compile: (allowed) => among([allowed]) },
      { keyword: "multipleOf", type: "number", compile: (of) => (value) => isMultiple(value, of) },
      { keyword: "uniqueItems", type: "array", compile: (unique) => (items) => !unique || !firstRepeat(items) },
      { keyword: "anyOf", compile: (branches: Schema[]) => (value) => branches.some((one) => this.fits(one, value)) },
      { keyword: "not", compile: (unwanted) => (value) => !this.fits(unwanted, value) },
      { keyword: "oneOf", compile: (branches) => (value) => fitting(branches, value).length === 1 },
      {
        keyword: "contains",
        type: "array",
        compile:
          (wanted, { minContains = 1, maxContains = Number.POSITIVE_INFINITY }) =>
          (items: unknown[]) => {
            const count = items.filter((item) => this.fits(wanted, item)).length;
            return count >= minContains && count <= maxContains;
          },
      },
      { keyword: "unevaluatedProperties", type: "object", compile: unevaluated },
      { keyword: "unevaluatedItems", type: "array", compile: unevaluated },
    ];
  }
}
