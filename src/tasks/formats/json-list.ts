import { readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import { findNodeAtLocation, type Node, type ParseError, parse, parseTree, printParseErrorCode } from "jsonc-parser";
import { errnoOf } from "../../core/errors.js";
import { show } from "../../core/validate.js";
import type { Entry, Refuse } from "../features.js";
import { entryOf, propertiesOf, statusOf, statusWords } from "./json-feature.js";

const DEFAULT_TAG = "master";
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
function featuresIn(root: Node): Node[] | undefined {
  if (root.type === "array") return withoutHeadings(root.children ?? []);
  const grouped = arraysIn(root, GROUP_KEYS)
    .map((groups) => groups.map((group) => likeliest(arraysIn(group, LIST_KEYS))))
    // Taking only some of the groups would leave work out.
    .filter((lists) => lists.length > 0 && lists.every((list) => list !== undefined))
    .map((lists) => lists.flat() as Node[]);
  return likeliest([...arraysIn(root, LIST_KEYS).map(withoutHeadings), ...grouped]);
}

/** The tag that `task-master use-tag` chose, for a list in .taskmaster/tasks. */
function currentTag(listPath: string): string | undefined {
  const home = dirname(dirname(listPath));
  if (basename(home) !== ".taskmaster") return undefined;
  try {
    return parse(readFileSync(join(home, "state.json"), "utf8"))?.currentTag;
  } catch (error) {
    if (errnoOf(error) === "ENOENT") return undefined;
    throw error;
  }
}

/** Task Master keeps a separate list under each tag, and works on one of them. Undefined for any other file. */
function taggedTasks(path: string, root: Node, refuse: Refuse): { nodes: Node[]; scope?: string } | undefined {
  const tags = new Map<string, Node[]>();
  for (const { children } of root.type === "object" ? (root.children ?? []) : []) {
    const [name, value] = children as [Node, Node];
    const tasks = findNodeAtLocation(value, ["tasks"]);
    if (tasks?.type === "array") tags.set(name.value, tasks.children ?? []);
  }
  if (tags.size === 0) return undefined;
  const used = [...tags.keys()].filter((tag) => tags.get(tag)?.length);
  if (used.length <= 1) return { nodes: tags.get(used[0] ?? DEFAULT_TAG) ?? [] };

  const tag = currentTag(path) ?? DEFAULT_TAG;
  if (!used.includes(tag)) {
    const fix = "choose one with task-master use-tag";
    refuse(root, `the tag ${show(tag)} has no tasks, and ${used.map(show).join(", ")} do; ${fix}.`);
  }
  const others = used.filter((other) => other !== tag).map(show);
  return { nodes: tags.get(tag) as Node[], scope: `Only the tag ${show(tag)} was read, and not ${others.join(", ")}.` };
}

function entryNodes(path: string, text: string, refuse: Refuse): { nodes: Node[]; scope?: string } {
  const errors: ParseError[] = [];
  // A space replaces the byte order mark, so that offsets hold for the text that is written back.
  const root = parseTree(text.replace(/^\ufeff/, " "), errors, { disallowComments: true });
  const [error] = errors;
  if (error) {
    const words = printParseErrorCode(error.error).replace(/\B[A-Z]/g, " $&");
    refuse(error, `this is not valid JSON (${words.toLowerCase()}); fix the syntax there.`);
  }
  const nodes = root && featuresIn(root);
  const found = nodes ? { nodes } : root && taggedTasks(path, root, refuse);
  if (found) return found;
  const notAList = root?.type === "object" ? propertiesOf(root).get("features") : root;
  return refuse(notAList ?? { offset: 0 }, 'there is no list of features; use [...], or { "features": [...] }.');
}

/** The features of a JSON list. `scope` says which part of the file they are, if they are not all of it. */
export function jsonEntries(path: string, text: string, refuse: Refuse): { entries: Entry[]; scope?: string } {
  const { nodes, scope } = entryNodes(path, text, refuse);
  const read = nodes.map((node, index) => ({ node, entry: entryOf(node, index + 1, refuse) }));
  const statuses = nodes.map((node) => statusOf(propertiesOf(node)));
  const used = statuses.flatMap((status) => (status?.type === "string" ? [status.value as string] : []));
  const { passing, failing } = statusWords(used);
  const valuesOf = (isWord: boolean) =>
    isWord
      ? { passing: JSON.stringify(passing), failing: JSON.stringify(failing) }
      : { passing: "true", failing: "false" };

  const entries = read.map(({ node, entry }, index): Entry => {
    const status = statuses[index];
    if (status) {
      const { offset, length, type } = status;
      return { ...entry, slot: { offset, length, prefix: "", ...valuesOf(type === "string") } };
    }
    const [first, last] = [node.children?.[0], node.children?.at(-1)] as [Node, Node];
    const prefix = `,${text.slice(node.offset + 1, first.offset)}${used.length > 0 ? '"status"' : '"passes"'}: `;
    return { ...entry, slot: { offset: last.offset + last.length, length: 0, prefix, ...valuesOf(used.length > 0) } };
  });
  return { entries, scope };
}
