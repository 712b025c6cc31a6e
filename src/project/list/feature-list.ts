import { readFile, stat } from "node:fs/promises";
import { applyEdits, type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { errnoOf, HarnessError, messageOf } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { parseOptions, show } from "../../core/validate.js";
import type { Feature } from "../types.js";
import { type Entry, entryOf, propertiesOf, type Refuse } from "./entry.js";
import { featuresIn } from "./find.js";
import { linkFeatures } from "./link.js";
import { type StatusWords, statusWords } from "./status.js";

const MAX_MIB = 16;

/** A feature, with a key that follows it when the list is reordered and that changes when its text does. */
export interface ListedFeature extends Feature {
  key: string;
}

/** Where a feature's status is written. `prefix` is the new key, for a feature that has none yet. */
interface Slot {
  offset: number;
  length: number;
  prefix: string;
  isWord: boolean;
}

function entryNodes(text: string, refuse: Refuse): Node[] {
  const errors: ParseError[] = [];
  // A space for the byte-order mark, so that offsets hold for the text that is written back.
  const root = parseTree(text.replace(/^\ufeff/, " "), errors, { disallowComments: true });
  const [error] = errors;
  if (error) {
    const words = printParseErrorCode(error.error).replace(/\B[A-Z]/g, " $&");
    refuse(error, `this is not valid JSON (${words.toLowerCase()}); mend it.`);
  }
  const list = root && featuresIn(root);
  if (list) return list;
  const misshapen = root?.type === "object" ? propertiesOf(root).get("features") : root;
  return refuse(misshapen ?? { offset: 0 }, 'there is no list of features; use [...], or { "features": [...] }.');
}

function slotOf({ node, status }: Entry, text: string, usesWords: boolean): Slot {
  if (status) return { offset: status.offset, length: status.length, prefix: "", isWord: status.type === "string" };
  const [first, last] = [node.children?.[0], node.children?.at(-1)] as [Node, Node];
  const gap = text.slice(node.offset + 1, first.offset);
  const prefix = `,${gap}${usesWords ? '"status"' : '"passes"'}: `;
  return { offset: last.offset + last.length, length: 0, prefix, isWord: usesWords };
}

/** A feature list and its exact text, which is parsed once however many statuses change. */
export class FeatureList {
  readonly features: readonly ListedFeature[];
  #text: string;
  readonly #slots: Slot[];
  readonly #words: StatusWords;
  readonly #path: string;

  constructor(path: string, text: string) {
    const refuse: Refuse = ({ offset }, problem) => {
      const lines = text.slice(0, offset).split("\n");
      const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
      throw new HarnessError("INVALID_FILE", `${path}, ${place}: ${problem}`);
    };
    const entries = entryNodes(text, refuse).map((node, index) => entryOf(node, index + 1, refuse));
    const words = entries.flatMap(({ status }) => (status?.type === "string" ? [status.value as string] : []));
    const repeats = new Map<string, number>();
    this.features = linkFeatures(entries, refuse).map((feature) => {
      const hash = sha256(JSON.stringify([feature.title, feature.description, feature.steps])).slice(0, 16);
      repeats.set(hash, (repeats.get(hash) ?? 0) + 1);
      return { ...feature, key: `${hash}-${repeats.get(hash)}` };
    });
    this.#path = path;
    this.#text = text;
    this.#words = statusWords(words);
    this.#slots = entries.map((entry) => slotOf(entry, text, words.length > 0));
  }

  static async read(path: string): Promise<FeatureList> {
    try {
      if ((await stat(path)).size > MAX_MIB * 1024 * 1024) throw new Error(`it is over the limit of ${MAX_MIB} MiB`);
      const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
      return new FeatureList(path, decoder.decode(await readFile(path)));
    } catch (cause) {
      if (cause instanceof HarnessError) throw cause;
      if (errnoOf(cause) === "ENOENT") throw new HarnessError("NOT_FOUND", `There is no feature list at ${path}.`);
      const isEncoding = errnoOf(cause) === "ERR_ENCODING_INVALID_ENCODED_DATA";
      const problem = isEncoding ? "it is not UTF-8 text; save it as UTF-8" : messageOf(cause);
      throw new HarnessError("INVALID_FILE", `${path} cannot be read: ${problem}.`, { cause });
    }
  }

  get text(): string {
    return this.#text;
  }

  /** Changes the status and no other character. */
  setPasses(feature: ListedFeature, passes: boolean): void {
    const index = this.features.indexOf(feature);
    const slot = this.#slots[index] as Slot;
    const value = JSON.stringify(slot.isWord ? this.#words[passes ? "passing" : "failing"] : passes);
    const content = slot.prefix + value;
    this.#text = applyEdits(this.#text, [{ offset: slot.offset, length: slot.length, content }]);
    for (const later of this.#slots.slice(index + 1)) later.offset += content.length - slot.length;
    Object.assign(slot, { offset: slot.offset + slot.prefix.length, length: value.length, prefix: "" });
    feature.passes = passes;
  }

  /** Throws `INVALID_FILE` for a list that reads well, but that no work could finish. */
  assertBuildable(): void {
    const refusal = (problem: string) => new HarnessError("INVALID_FILE", `${this.#path}: ${problem}`);
    if (this.features.length === 0) throw refusal("it holds no features; add some, or remove it to have one planned.");
    const ids = new Set(this.features.map(({ id }) => id));
    for (const { id, passes, dependsOn } of this.features) {
      const missing = passes ? undefined : dependsOn.find((needed) => !ids.has(needed));
      if (missing === undefined) continue;
      throw refusal(
        `feature ${show(id)} depends on ${show(missing)}, which is not in the list; correct or remove that.`,
      );
    }
  }
}

export function withoutKey({ key: _key, ...feature }: ListedFeature): Feature {
  return feature;
}

/**
 * Reads a feature_list.json, or ralph's prd.json. Throws `NOT_FOUND` if there is no such file, and `INVALID_FILE`,
 * naming the place, for broken JSON, an unknown status or a dependency cycle.
 */
export async function readFeatureList(path: string): Promise<{ features: Feature[] }> {
  const valid = parseOptions("readFeatureList", z.string({ error: "use the path of a file" }).min(1), path, "path");
  return { features: (await FeatureList.read(valid)).features.map(withoutKey) };
}
