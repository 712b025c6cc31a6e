import type { ErrorObject } from "ajv";
import { clip, plural, preview } from "../../core/text.js";
import type { Announce } from "../../system/process/time-limit.js";
import type { Schema, SchemaObject } from "./keywords.js";
import { firstRepeat, type Validator } from "./validator.js";

const MAX_CHOICES_SHOWN = 30;
const MAX_LINE_LENGTH = 1000;

type Path = readonly PropertyKey[];

/** `lines[2].amount`, or `the output` for the whole. */
export function describePath(path: Path): string {
  const steps = path.map((key) => {
    if (typeof key === "number") return `[${key}]`;
    return /^[\p{L}_$][\p{L}\p{N}_$-]{0,79}$/u.test(String(key)) ? `.${String(key)}` : `[${preview(String(key))}]`;
  });
  return steps.join("").replace(/^\./, "") || "the output";
}

interface Problem {
  path: Path;
  expected: string;
  found: string;
  /** The value is of another kind altogether, so this branch of a union is not the one that was meant. */
  rulesOut?: boolean;
}

interface Search {
  validator: Validator;
  explained: Map<Schema, Map<string, Problem[]>>;
}

function choices(values: unknown[]): string {
  const more = values.length - MAX_CHOICES_SHOWN;
  return values.slice(0, MAX_CHOICES_SHOWN).map(preview).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

function typeName(type: string): string {
  return type === "null" ? type : `${/^[aeiou]/.test(type) ? "an" : "a"} ${type}`;
}

/** What was expected, and what was found where that is more than the value itself. */
function explain(validator: Validator, error: ErrorObject): [expected: string, found?: string] {
  const { keyword, params, schema, data, parentSchema = {} } = error;
  const bound = keyword.startsWith("min") ? "at least" : "at most";
  switch (keyword) {
    case "type":
      return [([schema].flat() as string[]).map(typeName).join(" or ")];
    case "const":
      return [JSON.stringify(schema)];
    case "enum":
      return [`one of ${choices(schema as unknown[]) || "no values"}`];
    case "minimum":
    case "maximum":
    case "exclusiveMinimum":
    case "exclusiveMaximum":
      return [`a number ${params.comparison} ${params.limit}`];
    case "multipleOf":
      return [`a multiple of ${schema}`];
    case "minLength":
    case "maxLength":
      return [`${bound} ${plural(params.limit, "character")}`, `${[...(data as string)].length} in ${preview(data)}`];
    case "minItems":
    case "maxItems":
    case "additionalItems":
      return [`${bound} ${plural(params.limit, "item")}`, `${(data as unknown[]).length}`];
    case "minProperties":
    case "maxProperties":
      return [`${bound} ${plural(params.limit, "property", "properties")}`, `${Object.keys(data as object).length}`];
    case "pattern":
      return [`text that matches the pattern /${schema}/`];
    case "format":
      return [`the format "${schema}"`];
    case "uniqueItems": {
      const [first = 0, second] = firstRepeat(data as unknown[]) ?? [];
      return ["no duplicate items", `${preview((data as unknown[])[first])} at both [${first}] and [${second}]`];
    }
    case "contains": {
      const { minContains = 1, maxContains } = parentSchema;
      const count = (data as unknown[]).filter((item) => validator.fits(schema as Schema, item)).length;
      const wanted = count < minContains ? `at least ${minContains}` : `at most ${maxContains}`;
      return [`${wanted} of its items to fit ${validator.show(schema as Schema)}`, `${count}`];
    }
    case "oneOf":
      return ["a value that fits exactly one of the alternatives", `${preview(data)}, which fits several`];
    case "not":
      return [`a value that does not fit ${validator.show(schema as Schema)}`];
    default:
      return ["nothing here, as it is not allowed"];
  }
}

function pathTo(pointer: string, from: unknown): Path {
  let value = from;
  return pointer
    .split("/")
    .slice(1)
    .map((step) => {
      const key = Array.isArray(value) ? Number(step) : step.replaceAll("~1", "/").replaceAll("~0", "~");
      value = (value as Record<PropertyKey, unknown>)[key];
      return key;
    });
}

/** The problems of the branch that was most likely meant or, where none stands out, what each one expected. */
function unionProblems(branches: Problem[][], path: Path): Problem[] {
  const rulesOutWithin = (depth: number) => (problem: Problem) =>
    problem.rulesOut === true && problem.path.length <= path.length + depth;
  const rightKind = branches.filter((problems) => !problems.some(rulesOutWithin(0)));
  const rightTag = rightKind.filter((problems) => !problems.some(rulesOutWithin(1)));
  const candidates = [rightTag, rightKind, branches].find((some) => some.length > 0) ?? [];
  if (rightTag.length === 0) {
    const reasons = candidates.map((problems) => problems.find(rulesOutWithin(1)) as Problem);
    const [first] = reasons;
    if (first && reasons.every((reason) => describePath(reason.path) === describePath(first.path))) {
      return [{ ...first, expected: [...new Set(reasons.map(({ expected }) => expected))].join(" or ") }];
    }
  }
  return candidates.reduce((best, problems) => (problems.length < best.length ? problems : best));
}

function explainErrors(search: Search, against: Schema, value: unknown, base: Path): Problem[] {
  const { validator } = search;
  return (validator.errors(against, value) ?? []).flatMap((error): Problem | Problem[] => {
    const { keyword, params, schema, data, parentSchema } = error;
    const path = [...base, ...pathTo(error.instancePath, value)];
    const object = data as SchemaObject;
    // An `if` error only repeats those under `then` or `else`, and `propertyNames` sums up the errors in a name.
    if (keyword === "if" || (error.propertyName !== undefined && keyword !== "propertyNames")) return [];
    if (keyword === "propertyNames") {
      const reasons = problemsOf(search, schema as Schema, params.propertyName, path);
      const found = preview(params.propertyName);
      return reasons.map(({ expected }) => ({ path, expected: `as a property name ${expected}`, found }));
    }
    if (keyword === "required") {
      return { path: [...path, params.missingProperty], expected: "this required property", found: "it missing" };
    }
    if (keyword === "additionalProperties") {
      const allowed = parentSchema?.patternProperties ? "" : choices(Object.keys(parentSchema?.properties ?? {}));
      const expected = `no such property${allowed && ` (those allowed are ${allowed})`}`;
      const name = params.additionalProperty;
      return { path: [...path, name], expected, found: preview(object[name]) };
    }
    if (keyword.startsWith("unevaluated")) {
      const left = validator.unevaluated(parentSchema as SchemaObject, object);
      return left.flatMap(([key, part]) => problemsOf(search, schema as Schema, part, [...path, key]));
    }
    const branches = keyword === "anyOf" || keyword === "oneOf" ? (schema as Schema[]) : undefined;
    if (branches?.every((branch) => !validator.fits(branch, data))) {
      const problems = branches.map((branch) => problemsOf(search, branch, data, path));
      return unionProblems(problems, path);
    }
    const [expected, found = preview(data)] = explain(validator, error);
    const rulesOut = keyword === "const" || keyword === "enum" || (keyword === "type" && error.instancePath === "");
    return { path, expected, found, rulesOut };
  });
}

/** Problems are remembered, or a recursive union would be explained twice as often at each level down. */
function problemsOf(search: Search, against: Schema, value: unknown, path: Path): Problem[] {
  if (typeof value !== "object" || value === null) return explainErrors(search, against, value, path);
  const byPlace = search.explained.get(against) ?? new Map<string, Problem[]>();
  const place = JSON.stringify(path);
  const problems = byPlace.get(place) ?? explainErrors(search, against, value, path);
  search.explained.set(against, byPlace.set(place, problems));
  return problems;
}

/** One line for each problem: the path, what was expected and what was found. Empty only if the value fits. */
export function findProblems(validator: Validator, value: unknown, announce: Announce): string[] {
  validator.begin(announce);
  if (validator.fits(validator.root, value)) return [];
  const lines = problemsOf({ validator, explained: new Map() }, validator.root, value, []).map(
    ({ path, expected, found }) => `${describePath(path)}: expected ${clip(expected, MAX_LINE_LENGTH)}, found ${found}`,
  );
  return lines.length > 0 ? [...new Set(lines)] : ["the output: expected a value that fits the schema"];
}
