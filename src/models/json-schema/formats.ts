import { domainToASCII } from "node:url";
import type { Format } from "ajv";
import { fullFormats } from "ajv-formats/dist/formats.js";
import { stepsOf } from "../../system/process/time-limit.js";

const integers = (min: number, limit: number): Format => ({
  type: "number",
  validate: (value: number) => Number.isInteger(value) && value >= min && value < limit,
});

/** An international format is checked as its ASCII version, after `toAscii` has encoded the text. */
function international(
  asciiFormat: "uri" | "uri-reference" | "hostname" | "email",
  toAscii: (text: string) => string,
): Format {
  const format = fullFormats[asciiFormat] as RegExp | ((text: string) => boolean);
  return (text: string) => (format instanceof RegExp ? format.test(toAscii(text)) : format(toAscii(text)));
}

const anyLetter = (text: string) => text.replace(/[^\p{ASCII}\p{C}\p{Z}]/gu, "a");
const uuid = (version: number) =>
  new RegExp(`^[\\da-f]{8}-[\\da-f]{4}-${version}[\\da-f]{3}-[89ab][\\da-f]{3}-[\\da-f]{12}$`, "i");

/** Those of ajv-formats, the standard ones that it lacks, and what zod, Pydantic, schemars and OpenAPI tools write. */
function usualFormats(): Record<string, Format> {
  return {
    ...fullFormats,
    iri: international("uri", anyLetter),
    "iri-reference": international("uri-reference", anyLetter),
    "idn-email": international("email", anyLetter),
    "idn-hostname": international("hostname", (text) => (/^\p{ASCII}*$/u.test(text) ? text : domainToASCII(text))),
    ...Object.fromEntries([
      ...[8, 16].map((bits) => [`int${bits}`, integers(-(2 ** (bits - 1)), 2 ** (bits - 1))]),
      ...[8, 16, 32, 64].map((bits) => [`uint${bits}`, integers(0, 2 ** bits)]),
      ...[1, 3, 4, 5, 6, 7, 8].map((version) => [`uuid${version}`, uuid(version)]),
    ]),
    uint: integers(0, 2 ** 64),
    decimal: /^[+-]?\d+(\.\d+)?(e[+-]?\d+)?$/i,
    jwt: /^[\w-]+\.[\w-]+\.[\w-]*$/,
    path: /^[^\0]+$/,
  };
}

/** A test of a string, and the most steps that it could take on one of a given length. */
export interface TextTest {
  test: (text: string) => boolean;
  maxSteps: (length: number) => number;
}

/** A format of strings, or one that ajv is given as it is. */
export type KnownFormat = TextTest | { asIs: Format };

function usual(format: Format): KnownFormat {
  const isDefinition = typeof format === "object" && !(format instanceof RegExp);
  if (format === true || (isDefinition && format.type === "number")) return { asIs: format };
  const check = (isDefinition ? format.validate : format) as RegExp | TextTest["test"];
  // Some of their patterns are slow on a long string, and none is exponential.
  return { test: check instanceof RegExp ? (text) => check.test(text) : check, maxSteps: (length) => length ** 3 };
}

function own(format: RegExp | TextTest["test"]): KnownFormat {
  // `search` keeps no state between calls, as a global RegExp's `test` does; and a promise does not count as true.
  return format instanceof RegExp
    ? { test: (text) => text.search(format) >= 0, maxSteps: stepsOf(format) }
    : { test: (text) => format(text) === true, maxSteps: () => Infinity };
}

/** The formats that the `formats` option asks for. Undefined where none is checked. */
export function formatsFrom(
  option: boolean | Record<string, RegExp | TextTest["test"]>,
): Record<string, KnownFormat> | undefined {
  if (option === false) return undefined;
  return Object.fromEntries([
    ...Object.entries(usualFormats()).map(([name, format]) => [name, usual(format)]),
    ...Object.entries(option).map(([name, format]) => [name, own(format)]),
  ]);
}
