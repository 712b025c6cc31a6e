import { readFile, stat } from "node:fs/promises";
import * as z from "zod";
import { errnoOf, HarnessError, messageOf } from "../core/errors.js";
import { sha256 } from "../core/fingerprint.js";
import { parseOptions, show } from "../core/validate.js";
import { type Entry, type Feature, linkFeatures, type Refuse, type Slot } from "./features.js";
import { jsonEntries } from "./formats/json-list.js";

const MAX_MIB = 16;

/** A feature, with a key that follows it when the list is reordered and that changes when its text does. */
export interface ListedFeature extends Feature {
  key: string;
}

/** A planner writes JSON whatever the list is called, so the name alone does not make it Markdown. */
const isPlan = (path: string, text: string): boolean =>
  /\.(md|markdown|txt)$/i.test(path) && !/^\s*(\{|\[\s*\{)/.test(text);

/** A feature list and its exact text, which is parsed once however many statuses change. */
export class FeatureList {
  readonly features: readonly ListedFeature[];
  /** Says which part of the file the features are, if they are not all of it. */
  readonly scope: string | undefined;
  #text: string;
  readonly #slots: Slot[];
  readonly #path: string;

  /** Reads `text` as JSON, unless its entries are given. `parse` takes any format. */
  constructor(path: string, text: string, given?: Entry[]) {
    const refuse: Refuse = ({ offset }, problem) => {
      const lines = text.slice(0, offset).split("\n");
      const place = `line ${lines.length}, column ${(lines.at(-1)?.length ?? 0) + 1}`;
      throw new HarnessError("INVALID_FILE", `${path}, ${place}: ${problem}`);
    };
    const { entries, scope } = given ? { entries: given, scope: undefined } : jsonEntries(path, text, refuse);
    const repeats = new Map<string, number>();
    this.features = linkFeatures(entries, refuse).map((feature, index) => {
      const hash = sha256(JSON.stringify([feature.title, feature.description, entries[index]?.keySteps])).slice(0, 16);
      repeats.set(hash, (repeats.get(hash) ?? 0) + 1);
      return { ...feature, key: `${hash}-${repeats.get(hash)}` };
    });
    this.#path = path;
    this.#text = text;
    this.scope = scope;
    this.#slots = entries.map(({ slot }) => slot);
  }

  static async parse(path: string, text: string): Promise<FeatureList> {
    if (!isPlan(path, text)) return new FeatureList(path, text);
    // The Markdown parser is slow to load, so it is imported on first use.
    const { planEntries } = await import("./formats/plan.js");
    let entries: Entry[];
    try {
      entries = planEntries(text);
    } catch (cause) {
      throw new HarnessError("INVALID_FILE", `${path}: ${messageOf(cause)}`, { cause });
    }
    return new FeatureList(path, text, entries);
  }

  static async read(path: string): Promise<FeatureList> {
    try {
      if ((await stat(path)).size > MAX_MIB * 1024 * 1024) throw new Error(`it is over the limit of ${MAX_MIB} MiB`);
      const decoder = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
      return await FeatureList.parse(path, decoder.decode(await readFile(path)));
    } catch (cause) {
      if (cause instanceof HarnessError) throw cause;
      if (errnoOf(cause) === "ENOENT")
        throw new HarnessError("NOT_FOUND", `There is no feature list at ${path}; check the path.`);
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
    const value = passes ? slot.passing : slot.failing;
    const content = slot.prefix + value;
    this.#text = this.#text.slice(0, slot.offset) + content + this.#text.slice(slot.offset + slot.length);
    for (const later of this.#slots.slice(index + 1)) later.offset += content.length - slot.length;
    Object.assign(slot, { offset: slot.offset + slot.prefix.length, length: value.length, prefix: "" });
    feature.passes = passes;
    delete feature.skipped;
  }

  /** Throws `INVALID_FILE` for a list that reads well, but that no work could finish. */
  assertBuildable(): void {
    const refusal = (problem: string) => new HarnessError("INVALID_FILE", `${this.#path}: ${problem}`);
    if (this.features.length === 0) throw refusal("it holds no features; add some, or remove it to have one planned.");
    if (this.features.every(({ skipped }) => skipped)) {
      throw refusal("every feature is cancelled, deferred or optional; add one that is to be built.");
    }
    const ids = new Set(this.features.map(({ id }) => id));
    for (const { id, passes, skipped, dependsOn } of this.features) {
      const missing = passes || skipped ? undefined : dependsOn.find((needed) => !ids.has(needed));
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
 * Reads a feature_list.json, ralph's prd.json, Task Master's tasks.json or a Markdown plan of checkboxes. Throws
 * `NOT_FOUND` if there is no such file, and `INVALID_FILE`, naming the place, for broken JSON, an unknown status or a
 * dependency cycle.
 */
export async function readFeatureList(path: string): Promise<{ features: Feature[] }> {
  const valid = parseOptions("readFeatureList", z.string({ error: "use the path of a file" }).min(1), path, "path");
  return { features: (await FeatureList.read(valid)).features.map(withoutKey) };
}
