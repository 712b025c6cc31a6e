import type { Criterion, SprintContract } from "../core/contract.js";
import { show } from "../core/validate.js";
import { type Item, joined } from "./blocks.js";
import { refusal } from "./source.js";

const ID_PREFIX = /^(`+) ?(.+?) ?\1: (.+)$/s;
const REMARKS = /\s*[([](?:(optional)|(?:(optional); )?score ([\d.e-]+) or more)[)\]]\.?$/i;
export const STRUCK_OUT = /^~~.*~~$/;

/** A task file as it was read. */
export interface TaskFile {
  contract: SprintContract;
  /** What was read in a way that its writer might not expect, such as a list that is not checked. */
  notices: string[];
}

function criteriaOf(items: Item[]): Criterion[] {
  const ids = items.map(({ id, text }) => id ?? ID_PREFIX.exec(text)?.[2]);
  const given = ids.filter((id) => id !== undefined);
  // "`parse()`: returns null" twice is a subject, not an id.
  const usesIds = new Set(given).size === given.length && given.length * 2 > ids.length;
  const taken = new Set(usesIds ? given : []);
  return items.map((item, index) => {
    const own = usesIds ? ids[index] : undefined;
    const text = own !== undefined && item.id === undefined ? (ID_PREFIX.exec(item.text)?.[3] as string) : item.text;
    if (STRUCK_OUT.test(text)) throw refusal(`${show(text)} is struck out. Delete it, or remove the ~~.`);
    const [, optional, scoredOptional, score] = REMARKS.exec(text) ?? [];
    let id = own ?? `c${index + 1}`;
    while (own === undefined && taken.has(id)) id += "b";
    return {
      id,
      description: joined({ ...item, text: text.replace(REMARKS, "") }),
      ...((item.isOptional || optional || scoredOptional) && { required: false }),
      ...(score !== undefined && { minScore: Number(score) }),
    };
  });
}

export function contractOf(objective: string, criteria: Item[], constraints: Item[]): SprintContract {
  return {
    objective,
    criteria: criteriaOf(criteria),
    ...(constraints.length > 0 && { constraints: constraints.map(joined) }),
  };
}

/** Gives every item an id, which is its own unless an earlier item has taken that. */
export function withUniqueIds(items: Item[]): Item[] {
  const taken = new Map<string, number>();
  return items.map((item, index) => {
    const id = item.id ?? `c${index + 1}`;
    const uses = (taken.get(id) ?? 0) + 1;
    taken.set(id, uses);
    return { ...item, id: uses > 1 ? `${id} (${uses})` : id };
  });
}

export const uncheckedList = (line: number, heading: string): string =>
  `The list at line ${line}${heading && `, under ${show(heading)},`} goes to the generator and is not checked.`;

export const uncheckedLine = (line: number): string =>
  `Line ${line} is not a list item, so it goes to the generator and is not checked.`;
