// What --schema adds to the roles of a batch.
import { grounded, jsonSchema } from "../../entries/evaluators.js";
import { type Evaluator, type Generator, readEvents, stages } from "../../entries/index.js";
import type { InStore } from "../../entries/stores.js";
import type { SchemaFlags } from "../flags.js";
import { isObject, parseExactly } from "../inputs/jsonl.js";
import { textOf } from "../inputs/text.js";
import { assertIsFile } from "../load-job.js";
import { Misuse } from "../output.js";

type Schema = Record<string, unknown>;

/** The shape of the output, and how its values are traced to the input. */
export interface Extraction {
  schema: Schema;
  except?: string[];
  locale?: string;
}

/** A sprint stores its output's schema. This keyword carries the rest, so that `regrade` needs no flags for it. */
const SETTINGS = "x-harness-kit-grounded";

export function schemaIn(path: string): Schema {
  assertIsFile(path);
  const text = textOf(path);
  let schema: unknown;
  try {
    schema = JSON.parse(text);
  } catch (error) {
    throw new Misuse(`${path} is not JSON: ${(error as Error).message.replace(/\s+/g, " ")}`);
  }
  if (isObject(schema) && ["type", "properties", "$ref", "anyOf", "oneOf", "allOf"].some((key) => key in schema))
    return schema;
  throw new Misuse(`${path} is no JSON Schema. Write: { "type": "object", "properties": { ... } }.`);
}

export function extractionFrom({ schema, except, locale }: SchemaFlags): Extraction | undefined {
  if (schema !== undefined) return { schema: schemaIn(schema), except: except?.toSorted(), locale };
  if ((except ?? locale) !== undefined) throw new Misuse("--except and --locale go with --schema.");
  return undefined;
}

/** What the sprint was run with. */
export async function storedExtraction(sprint: string | InStore): Promise<Extraction | undefined> {
  for await (const event of readEvents(sprint)) {
    if (event.type !== "run-started") continue;
    const { [SETTINGS]: settings, ...schema } = event.outputSchema ?? {};
    return isObject(settings) ? { ...settings, schema } : undefined;
  }
  return undefined;
}

/** The output must fit the schema, and its values must be in the input. A withheld answer vouches for none. */
export function judgingOf({ schema, except, locale }: Extraction): { schema: Schema; firstCheck: Evaluator<unknown> } {
  const traced = grounded({ except, locale });
  const inInput: Evaluator<unknown> = {
    ...traced,
    evaluate: (work) => traced.evaluate({ ...work, sources: { input: work.sources?.input ?? "" } }),
  };
  return { schema, firstCheck: stages(jsonSchema(schema), inInput) };
}

/** Text that is not JSON stays text, and so fails the check. */
function asData(output: unknown): unknown {
  try {
    return parseExactly((output as string).trim().replace(/^```(?:json)?\n(.*)```$/s, "$1"));
  } catch {
    return output;
  }
}

/** Makes `generator` give data. One that cannot be given a schema is told of it, and its text is parsed. */
export function extracting(generator: Generator<unknown>, { schema, ...settings }: Extraction, hasSchema: boolean) {
  const rule = `Reply with nothing but JSON that fits this JSON Schema: ${JSON.stringify(schema)}`;
  const viaText: Generator<unknown>["generate"] = async (task) => {
    const constraints = [...(task.contract.constraints ?? []), rule];
    const made = await generator.generate({ ...task, contract: { ...task.contract, constraints } });
    return { ...made, output: asData(made.output) };
  };
  const outputShape = { ...(hasSchema && generator.outputShape), json: { ...schema, [SETTINGS]: settings } };
  return { ...generator, outputShape, ...(!hasSchema && { generate: viaText }) } satisfies Generator<unknown>;
}
