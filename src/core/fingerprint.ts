import { hash } from "node:crypto";
import type { Model } from "./model.js";
import type { Evaluator } from "./roles.js";

export function sha256(data: string | Uint8Array): string {
  return hash("sha256", data);
}

function canonical(_key: string, value: unknown): unknown {
  if (value instanceof RegExp || typeof value === "bigint") return String(value);
  if (value instanceof Map || value instanceof Set) return [...value];
  if (value instanceof Uint8Array) return sha256(value);
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** A hash of data that does not depend on the order of keys. Functions are left out. */
export function fingerprintOf(value: unknown): string {
  return sha256(JSON.stringify(value, canonical) ?? "");
}

/** The fingerprint of a composition. Parts that have none do not count, so they can be fixed between runs. */
export function combineFingerprints(parts: readonly { fingerprint?: string }[]): string | undefined {
  const given = parts.flatMap(({ fingerprint }) => (fingerprint === undefined ? [] : [fingerprint]));
  return given.length > 1 ? fingerprintOf(given) : given[0];
}

/** A hash of how something judges, from its parts: a function counts by its source text, and a model by its `id`. */
export function hashOfCode(...parts: unknown[]): string {
  const withCode = (key: string, value: unknown): unknown =>
    typeof value === "function" ? ((value as Model).id ?? String(value)) : canonical(key, value);
  return sha256(JSON.stringify(parts, withCode));
}

/** The version of one evaluator, or of a composition of several. */
export function versionOf(evaluators: readonly (Evaluator<never> | undefined)[], where: { outputDir: string }): string {
  return hashOfCode(evaluators.map((evaluator) => evaluator?.version?.(where) ?? evaluator?.evaluate));
}
