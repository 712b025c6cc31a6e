import type { Nodes, Root } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { HarnessError } from "../../core/errors.js";

export function parse(text: string, ...disabled: string[]): Root {
  // People indent lists without meaning code, and "[x]: done" is no link definition.
  return fromMarkdown(text, { extensions: [{ disable: { null: ["codeIndented", "definition", ...disabled] } }] });
}

/** The parser gives every node one. */
export const positionOf = (node: Nodes): NonNullable<Nodes["position"]> =>
  node.position as NonNullable<Nodes["position"]>;

/** What is wrong with a task file. Whoever knows its path puts that in front. */
export const refusal = (problem: string): HarnessError => new HarnessError("INVALID_FILE", problem);
