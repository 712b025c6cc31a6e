import { isObject } from "./json.js";

/** What the work is made from and checked against, by name: text, JSON values, or the bytes of an image or a PDF. */
export type Sources = Record<string, unknown>;

/** A source as the journal holds it. */
export type StoredSource = { name: string; value: unknown } | { name: string; base64: string };

export function storeSources(sources: Sources): StoredSource[] {
  return Object.entries(sources).map(([name, value]) =>
    value instanceof Uint8Array ? { name, base64: Buffer.from(value).toString("base64") } : { name, value },
  );
}

export function restoreSources(stored: readonly StoredSource[] | undefined): Sources | undefined {
  const restore = (one: StoredSource) =>
    "base64" in one ? new Uint8Array(Buffer.from(one.base64, "base64")) : one.value;
  return stored && Object.fromEntries(stored.map((one) => [one.name, restore(one)]));
}

/** What `readDocument` resolved to stands for its text. Its offsets are no figures of the document. */
export function withoutLayout(source: unknown): unknown {
  const isDocument = isObject(source) && Object.keys(source).sort().join() === "format,parts,text";
  return isDocument ? source.text : source;
}

function* linesOf(value: unknown, key: string): Generator<string, void> {
  if (Array.isArray(value)) for (const item of value) yield* linesOf(item, key);
  else if (isObject(value)) {
    if (key) yield key.trim();
    for (const [name, child] of Object.entries(value)) yield* linesOf(child, `${name}: `);
  } else {
    // A reader could take 1.234 for more than a thousand, but not 1.2340.
    const isAmbiguous = typeof value === "number" && /^-?[1-9]\d{0,2}\.\d{3}$/.test(String(value));
    yield `${key}${value}${isAmbiguous ? "0" : ""}`;
  }
}

/** Text as it is, and data with a line for each value. A `SourceLocation` is an offset into this. */
export function sourceText(source: unknown): string {
  return typeof source === "string" ? source : [...linesOf(source, "")].join("\n");
}
