import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv2020 } from "ajv/dist/2020.js";
import { jsonSchema, schema } from "harness-kit/evaluators";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { tempDir } from "../support/temp.js";
import { judge } from "./support.js";

const Order = z.strictObject({
  currency: z.enum(["EUR", "USD"]),
  note: z.string().nullable(),
  lines: z.array(z.object({ amount: z.number().min(0) })),
});
const statusOf = async (evaluator, output) => (await judge(evaluator, output)).status;

describe("jsonSchema", () => {
  test("names the path, what was expected and what was found, for every problem", async () => {
    const output = { currency: "GBP", lines: [{ amount: "12" }, { amount: -1 }], "sub total": 3 };
    const { status, evidence } = await judge(jsonSchema(z.toJSONSchema(Order)), output);
    expect(status).toBe("fail");
    expect(evidence.split("\n")).toEqual([
      "note: expected this required property, found it missing",
      '["sub total"]: expected no such property (those allowed are "currency", "note", "lines"), found 3',
      'currency: expected one of "EUR", "USD", found "GBP"',
      'lines[0].amount: expected a number, found "12"',
      "lines[1].amount: expected a number >= 0, found -1",
    ]);
  });

  test("explains a union by the branch that was meant", async () => {
    const Shape = z.discriminatedUnion("kind", [
      z.object({ kind: z.literal("dot") }),
      z.object({ kind: z.literal("box"), width: z.number(), height: z.number() }),
    ]);
    const evaluator = jsonSchema(z.toJSONSchema(Shape.nullable(), { io: "input" }));
    const evidenceOn = async (output) => (await judge(evaluator, output)).evidence;
    expect(await evidenceOn({ kind: "box", width: 1, height: "2" })).toBe('height: expected a number, found "2"');
    expect(await evidenceOn({ kind: "ring" })).toBe('kind: expected "dot" or "box", found "ring"');
    expect(await evidenceOn(7)).toBe("the output: expected an object or null, found 7");
  });

  test("explains a fault deep in a recursive union", async () => {
    const wrapper = (name) => ({ type: "object", properties: { a: { $ref: "#" } }, title: name });
    const deep = JSON.parse(`${'{"a":'.repeat(40)}1${"}".repeat(40)}`);
    const { evidence } = await judge(jsonSchema({ anyOf: [{ type: "null" }, wrapper("x"), wrapper("y")] }), deep);
    expect(evidence).toBe(`a${".a".repeat(39)}: expected null or an object, found 1`);
  });

  test("judges a string as a value unless told to parse it", async () => {
    expect(await statusOf(jsonSchema({ type: "object" }), "{}")).toBe("fail");
    const parsing = jsonSchema({ type: "object", additionalProperties: { type: "number" } }, { parse: true });
    expect(await statusOf(parsing, "\ufeff{}\r\n")).toBe("pass");
    for (const text of ["", "```json\n{}\n```", "{} done", '{"a":1e999}'])
      expect(await statusOf(parsing, text)).toBe("fail");
    expect((await judge(parsing, '{\n  "a": 1,\n}')).evidence).toContain("line 3, column 1");
  });

  test("takes the draft from $schema before the option", async () => {
    const pair = {
      $schema: "http://json-schema.org/draft-07/schema#",
      items: [{ type: "string" }],
      additionalItems: false,
    };
    expect(await statusOf(jsonSchema(pair, { draft: "2020-12" }), ["a"])).toBe("pass");
    expect(await statusOf(jsonSchema(pair, { draft: "2020-12" }), ["a", 1])).toBe("fail");
  });

  test("follows $recursiveRef to the outermost anchor in draft 2019-09", async () => {
    const tree = { $recursiveAnchor: true, properties: { children: { items: { $recursiveRef: "#" } } } };
    const strict = { $id: "urn:x:strict", $recursiveAnchor: true, $ref: "urn:x:tree", unevaluatedProperties: false };
    const evaluator = jsonSchema(strict, { draft: "2019-09", schemas: { "urn:x:tree": tree } });
    expect(await statusOf(evaluator, { children: [{ children: [] }] })).toBe("pass");
    expect((await judge(evaluator, { children: [{ chldren: [] }] })).evidence).toContain("children[0].chldren");
  });

  test("checks formats unless told not to, and takes the caller's own", async () => {
    expect(await statusOf(jsonSchema({ format: "date" }), "2026-02-30")).toBe("fail");
    expect(await statusOf(jsonSchema({ format: "date" }, { formats: false }), "2026-02-30")).toBe("pass");
    const sku = jsonSchema({ items: { format: "sku" } }, { formats: { sku: /^S\d$/g } });
    expect([await statusOf(sku, ["S1", "S2"]), await statusOf(sku, ["T1"])]).toEqual(["pass", "fail"]);
    expect(await statusOf(jsonSchema({ format: "sku" }, { formats: { sku: (async () => false) as never } }), "")).toBe(
      "fail",
    );
  });

  test.each([
    [
      { properties: { a: { minLenght: 1 } } },
      '"minLenght" at schema#/properties/a is not a keyword; write "minLength"',
    ],
    [{ requried: ["a"] }, 'write "required"'],
    [{ additional_properties: false }, 'write "additionalProperties"'],
    [{ type: "object", name: { type: "string" } }, 'put it under "properties"'],
    [{ $schema: "http://json-schema.org/draft-07/schema#", prefixItems: [] }, "not part of draft 7"],
    [{ format: "emial" }, 'the format "emial" at schema# is unknown'],
    [{ type: "text" }, "schema#/type must be equal to one of the allowed values"],
    [{ $ref: "#/parts/a", parts: { a: { properties: { b: "string" } } } }, "schema#/parts/a/properties/b must be"],
    [{ anyOf: [{ pattern: "(" }] }, "Invalid regular expression"],
    [{ $ref: "urn:x:other" }, "nothing is fetched"],
    [{ $schema: "http://json-schema.org/draft-03/schema#" }, "use draft 7, 2019-09 or 2020-12"],
    [{ openapi: "3.0.0", components: { schemas: { Pet: { type: "object" } } } }, 'the schema in "components"'],
    [{ definitions: { Pet: { type: "object" } } }, "any output would pass"],
    [{ name: "string" }, 'describe "name" under "properties"'],
    [{ exclusiveMinimum: true }, "exclusiveMinimum must be number"],
    [{ properties: { a: z.string() } }, "use schema()"],
    [Order, "give it to schema()"],
    [undefined, "schema is missing"],
  ])("refuses a schema that would check less than it seems to: %#", (given, message) => {
    expect(() => jsonSchema(given as object)).toThrow(
      expect.objectContaining({ code: "INVALID_OPTIONS", message: expect.stringContaining(message) }),
    );
  });

  test.each([
    [z.toJSONSchema(z.number().positive(), { target: "openapi-3.0" }), 1, 0],
    [{ $ref: "#/components/n", components: { n: { items: { maximum: 1, exclusiveMaximum: true } } } }, [0], [1]],
    [{ minimum: 0, exclusiveMinimum: false }, 0, -1],
    [
      {
        $schema: "http://json-schema.org/draft-04/schema#",
        items: [{ $ref: "#n" }],
        definitions: { n: { id: "#n", type: "number" } },
      },
      [1],
      ["1"],
    ],
    [{ $schema: "http://json-schema.org/schema#", type: "number" }, 1, "1"],
    [{ $schema: "https://spec.openapis.org/oas/3.1/dialect/base", type: "number" }, 1, "1"],
    [z.toJSONSchema(z.jwt()), "e30.e30.c2ln", "e30"],
    [{ format: "uint8" }, 255, 256],
    [{ format: "int16" }, -32768, -32769],
    [{ format: "decimal" }, "-1.50", "1,50"],
    [{ format: "uuid4" }, "3b241101-e2bb-4255-8caf-4136c566a962", "3b241101-e2bb-1255-8caf-4136c566a962"],
    [{ format: "iri" }, "https://example.com/café", "café"],
    [{ format: "idn-email" }, "zoë@bücher.example", "zoë"],
    [{ format: "idn-hostname" }, "bücher.example", "bü cher"],
  ])("reads a schema as other tools write it: %j", async (given, valid, invalid) => {
    expect(await statusOf(jsonSchema(given), valid)).toBe("pass");
    expect(await statusOf(jsonSchema(given), invalid)).toBe("fail");
  });

  test("lets annotations be, and keys that the caller vouches for", async () => {
    const notes =
      "title description default examples deprecated readOnly id $id $comment name label units discriminator xml";
    const annotated = Object.fromEntries(notes.split(" ").map((key) => [key, "a"]));
    const typed = { ...annotated, examples: [], deprecated: true, readOnly: true, "x-min": 1, max: 1 };
    expect(await statusOf(jsonSchema(typed, { ignoreKeywords: ["max"] }), 5)).toBe("pass");
  });

  test("cuts a long list of problems short, and attaches all of it", async () => {
    const evidenceDir = tempDir();
    const rows = { items: { $ref: "#/$defs/row" }, $defs: { row: { type: "array", items: { $ref: "#/$defs/row" } } } };
    const { evidence, attachments } = await judge(jsonSchema(rows), Array(500).fill(1), { evidenceDir });
    expect(evidence).toMatch(/\[19\].*\nAnd 480 more\.$/);
    expect(readFileSync(join(evidenceDir, attachments[0]), "utf8").split("\n")).toHaveLength(500);
  });

  test("its fingerprint follows the schema and not the order of its keys", () => {
    const { fingerprint } = jsonSchema({ type: "number", minimum: 1 });
    expect(jsonSchema({ minimum: 1, type: "number" }).fingerprint).toBe(fingerprint);
    expect(jsonSchema({ type: "number", minimum: 2 }).fingerprint).not.toBe(fingerprint);
  });
});

describe("what docs/evaluators.md says of ajv", () => {
  const docs = readFileSync(new URL("../../docs/evaluators.md", import.meta.url), "utf8");
  const keywordsUnder = (heading: string) => {
    const table = docs.split(`### ${heading}\n`)[1]?.split("\n#")[0] ?? "";
    return [...table.matchAll(/^\| `([^`]+)`/gm)].map((match) => match[1]);
  };
  const mended = [
    ["$async", '{"$async":true,"type":"string"}', "1"],
    ["$dynamicRef", '{"properties":{"a":{"$dynamicRef":"#/$defs/no"}},"$defs":{"no":false}}', '{"a":1}'],
    ["unevaluatedItems", '{"contains":{"type":"string"},"unevaluatedItems":false}', '["a",1]'],
    [
      "unevaluatedProperties",
      '{"if":{"properties":{"a":{"const":1}}},"else":{"properties":{"b":true}},"unevaluatedProperties":false}',
      '{"a":2,"b":1}',
    ],
    ["uniqueItems", '{"items":{"type":"string"},"uniqueItems":true}', '["__proto__","__proto__"]'],
    ["if", '{"if":{"required":[""]},"else":false}', "{}"],
    ["required", '{"required":["constructor"]}', "{}"],
    ["properties", '{"properties":{"__proto__":{"type":"string"}}}', '{"__proto__":1}'],
  ];
  const unchecked = [
    ["nullable", { type: "string", nullable: true }, null],
    ["contentEncoding", { contentEncoding: "base64" }, "%%%"],
    ["contentMediaType", { contentMediaType: "application/json" }, "{"],
    ["contentSchema", { contentMediaType: "application/json", contentSchema: { type: "string" } }, "1"],
    ["format", { format: "password" }, ""],
  ] as const;

  test("lists exactly the cases below", () => {
    expect(keywordsUnder("Where ajv alone accepts invalid data")).toEqual(mended.map(([keyword]) => keyword));
    expect(keywordsUnder("What still passes")).toEqual(unchecked.map(([keyword]) => keyword));
  });

  test.each(mended)("%s: ajv alone lets it through, and jsonSchema does not", async (_keyword, given, data) => {
    const verdict = new Ajv2020({ strict: false, validateSchema: false }).compile(JSON.parse(given))(JSON.parse(data));
    Promise.resolve(verdict).catch(() => {});
    expect(verdict).toBeTruthy();
    expect(await statusOf(jsonSchema(JSON.parse(given)), JSON.parse(data))).toBe("fail");
  });

  test.each(unchecked)("%s still passes", async (_keyword, given, data) => {
    expect(await statusOf(jsonSchema(given), data)).toBe("pass");
  });

  test("multipleOf works in decimal, and equality takes any key", async () => {
    expect(await statusOf(jsonSchema({ multipleOf: 0.01 }), 19.99)).toBe("pass");
    expect(await statusOf(jsonSchema({ multipleOf: 0.01 }), 19.991)).toBe("fail");
    expect(await statusOf(jsonSchema({ const: { valueOf: 1, a: [2] } }), { a: [2], valueOf: 1 })).toBe("pass");
  });
});

describe("schema", () => {
  const standard = (validate) => ({ "~standard": { version: 1 as const, vendor: "test", validate } });

  test("names the path, what was expected and what was found", async () => {
    const good = { currency: "EUR", note: null, lines: [] };
    expect(await statusOf(schema(Order), good)).toBe("pass");
    expect(await statusOf(schema(Order, { parse: true }), JSON.stringify(good))).toBe("pass");
    const { evidence } = await judge(schema(Order), { ...good, lines: [{ amount: "12" }] });
    expect(evidence).toBe('lines[0].amount: expected number, received string; found "12"');
  });

  test("waits for any Standard Schema, and fails on an empty list of issues", async () => {
    const late = standard(async () => ({ issues: [{ message: "too small", path: [{ key: "n" }] }] }));
    expect((await judge(schema(late), { n: 1 })).evidence).toBe("n: too small; found 1");
    expect(await statusOf(schema(standard(() => ({ issues: [] }))), 1)).toBe("fail");
    expect(await statusOf(schema(z.number().refine(async () => false)), 1)).toBe("fail");
  });

  test("its fingerprint follows the shape, and not a default that differs on each run", () => {
    const withDefault = () => schema(z.object({ id: z.number().default(Math.random) })).fingerprint;
    expect(withDefault()).toBe(withDefault());
    expect(schema(z.number().min(1)).fingerprint).not.toBe(schema(z.number().min(2)).fingerprint);
  });

  test("sends a JSON Schema to jsonSchema", () => {
    expect(() => schema({ type: "string" } as never)).toThrow("jsonSchema()");
  });
});
