import { type Node, type ParseError, parseTree, printParseErrorCode } from "jsonc-parser";
import { type Entry, entryOf, propertiesOf, type Refuse, statusOf } from "./entry.js";
import { featuresIn } from "./find.js";
import { statusWords } from "./status.js";
import { taggedTasks } from "./task-master.js";

function entryNodes(path: string, text: string, refuse: Refuse): { nodes: Node[]; scope?: string } {
  const errors: ParseError[] = [];
  // A space for the byte-order mark, so that offsets hold for the text that is written back.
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
