import type { Nodes } from "mdast";
import { fromMarkdown } from "mdast-util-from-markdown";
import { toString as textOf } from "mdast-util-to-string";
import { preview } from "../json-value.js";

const MAX_HEADINGS_SHOWN = 20;

interface Heading {
  depth?: number;
  title: string;
}

function headingsIn(node: Nodes): Heading[] {
  if (node.type === "heading") return [{ depth: node.depth, title: textOf(node) }];
  return node.type === "root" ? node.children.flatMap(headingsIn) : [];
}

function plain(title: string): string {
  return title.normalize("NFKC").toLowerCase().replaceAll("’", "'").replace(/\s+/g, " ").trim().replace(/ ?:$/, "");
}

function matches(wanted: Heading, { depth, title }: Heading): boolean {
  const unnumbered = plain(title).replace(/^\d+(\.\d+)*[.)] |^\d+(\.\d+)+ /, "");
  return (wanted.depth ?? depth) === depth && [plain(title), unnumbered].includes(plain(wanted.title));
}

/** A line for each of `required` that is not a Markdown heading. One written with `#` marks must be at that level. */
export function missingHeadings(markdown: string, required: string[]): string[] {
  const present = headingsIn(fromMarkdown(markdown));
  const shown = present
    .slice(0, MAX_HEADINGS_SHOWN)
    .map(({ depth = 1, title }) => preview(`${"#".repeat(depth)} ${title}`));
  return required
    .filter((entry) => {
      const [wanted = { title: entry }] = entry.startsWith("#") ? headingsIn(fromMarkdown(entry)) : [];
      return !present.some((heading) => matches(wanted, heading));
    })
    .map((entry) => `The heading ${preview(entry)} is missing; found ${shown.join(", ") || "no Markdown headings"}.`);
}
