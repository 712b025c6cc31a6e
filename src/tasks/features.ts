import { show } from "../core/validate.js";

/** One entry of a feature list, whatever its keys are called in the file. */
export interface Feature {
  /** Its unique id: the file's own, or else its position from 1. */
  id: string;
  description: string;
  steps: string[];
  passes: boolean;
  /** It is there only if the file gives a title besides the description. */
  title?: string;
  category?: string;
  /** In a plan of checkboxes, the headings and items that it is under. */
  partOf?: string;
  /** Why it is not to be built. It keeps no project from passing, unless another feature depends on it. */
  skipped?: "cancelled" | "deferred" | "optional";
  /** A lower priority is built first. */
  priority?: number;
  /** The ids of the features that must be finished first. */
  dependsOn: string[];
}

/** Throws `INVALID_FILE`, naming the line and column of `node`. */
export type Refuse = (node: { offset: number }, problem: string) => never;

/** Where a feature's status is written, and as what. `prefix` is the new key, for a feature that has none yet. */
export interface Slot {
  offset: number;
  length: number;
  prefix: string;
  passing: string;
  failing: string;
}

/** A feature as the file has it, before its id is made unique and its dependencies are looked up. */
export interface Entry {
  offset: number;
  fields: Omit<Feature, "id" | "dependsOn">;
  id?: string;
  /** What else a dependency may call it. */
  names: string[];
  needs: string[];
  /** The steps that go into its key. Projects have stored keys from before details and subtasks were steps. */
  keySteps: string[];
  slot: Slot;
}

const MAX_CYCLE_SHOWN = 12;

/** An id that the file gives stays with its first holder. */
function uniqueIds(entries: readonly Entry[]): string[] {
  const given = new Set(entries.map(({ id }) => id));
  const taken = new Set<string>();
  return entries.map(({ id }, index) => {
    let unique = id ?? String(index + 1);
    while (taken.has(unique) || (unique !== id && given.has(unique))) unique = `${unique}-${index + 1}`;
    taken.add(unique);
    return unique;
  });
}

function assertNoCycle(features: readonly Feature[], refuseAt: (id: string, problem: string) => never): void {
  const needs = new Map(features.map(({ id, dependsOn }) => [id, dependsOn]));
  const cleared = new Set<string>();
  for (const { id: start } of features) {
    const path = [{ id: start, next: 0 }];
    const onPath = new Set([start]);
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const id = needs.get(top.id)?.[top.next++];
      if (id === undefined) {
        cleared.add(top.id);
        onPath.delete(top.id);
        path.pop();
      } else if (onPath.has(id)) {
        const cycle = [...path.slice(path.findIndex((step) => step.id === id)).map((step) => step.id), id];
        const shown = cycle.slice(0, MAX_CYCLE_SHOWN).map(show).join(" needs ");
        refuseAt(id, `the dependencies form a cycle: ${shown}; remove one of them.`);
      } else if (!cleared.has(id)) {
        path.push({ id, next: 0 });
        onPath.add(id);
      }
    }
  }
}

/** Gives each entry a unique id, and turns dependencies into ids. One that names no feature is left as it is. */
export function linkFeatures(entries: readonly Entry[], refuse: Refuse): Feature[] {
  const ids = uniqueIds(entries);
  const byName = new Map(entries.flatMap(({ names }, index) => names.map((name) => [name, ids[index]] as const)));
  for (const id of ids) byName.set(id, id);
  // Nothing waits for a feature that will never be built.
  const cancelled = new Set(ids.filter((_id, index) => entries[index]?.fields.skipped === "cancelled"));
  const features = entries.map(({ fields, needs }, index) => ({
    id: ids[index] as string,
    ...fields,
    dependsOn: [...new Set(needs.map((name) => byName.get(name) ?? name))].filter((id) => !cancelled.has(id)),
  }));
  assertNoCycle(features, (id, problem) => refuse(entries[ids.indexOf(id)] as Entry, problem));
  return features;
}
