import type { Node } from "jsonc-parser";
import { propertiesOf, statusOf } from "./entry.js";

const LIST_KEYS = ["features", "userstories", "stories", "tasks", "tests"];
const GROUP_KEYS = ["categories", "phases", "epics", "milestones"];

const hasStatus = (node: Node): boolean => node.type === "object" && statusOf(propertiesOf(node)) !== undefined;

function arraysIn(node: Node, keys: readonly string[]): Node[][] {
  const properties = node.type === "object" ? propertiesOf(node) : undefined;
  const values = keys.map((key) => properties?.get(key));
  return values.flatMap((value) => (value?.type === "array" ? [value.children ?? []] : []));
}

/** Of several lists, such as an outline beside the stories, the one with statuses is the work. */
const likeliest = (lists: Node[][]): Node[] | undefined => lists.find((list) => list.some(hasStatus)) ?? lists[0];

/** An entry with no status, which holds entries that have one, is only a heading over them. */
function withoutHeadings(entries: Node[]): Node[] {
  return entries.flatMap((entry) => {
    const inner = hasStatus(entry) ? undefined : likeliest(arraysIn(entry, LIST_KEYS));
    return inner?.some(hasStatus) ? inner : [entry];
  });
}

/** The features of a file, in its own order. Undefined if it has no list of them. */
export function featuresIn(root: Node): Node[] | undefined {
  if (root.type === "array") return withoutHeadings(root.children ?? []);
  const grouped = arraysIn(root, GROUP_KEYS)
    .map((groups) => groups.map((group) => likeliest(arraysIn(group, LIST_KEYS))))
    // Taking only some of the groups would leave work out.
    .filter((lists) => lists.length > 0 && lists.every((list) => list !== undefined))
    .map((lists) => lists.flat() as Node[]);
  return likeliest([...arraysIn(root, LIST_KEYS).map(withoutHeadings), ...grouped]);
}
