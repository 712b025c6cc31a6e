import { fromMarkdown } from "mdast-util-from-markdown";
import { toString as textOf } from "mdast-util-to-string";
import { preview } from "../json-value.js";

const MAX_HEADINGS_SHOWN = 20;
const WINDOW = 2000;
const INLINE =
  "attention autolink characterEscape characterReference codeText htmlText labelEnd labelStartImage labelStartLink";
const BLOCKS_ONLY = { extensions: [{ disable: { null: INLINE.split(" ") } }] };
/** In YAML, `#` starts a comment, and the closing dashes would underline the last line. */
const FRONT_MATTER = /^---\n(?:#.*\n)*[\w-]+:[\s\S]*?\n---(?:\n|$)/;

interface Heading {
  depth?: number;
  title: string;
}

/** The parser takes quadratic time on a long text, so it gets a window at a time, each starting at a block. */
function headingsIn(markdown: string): Heading[] {
  const headings: Heading[] = [];
  for (let start = 0, size = WINDOW; start < markdown.length; ) {
    const end = markdown.indexOf("\n", start + size) + 1 || markdown.length;
    const window = markdown.slice(start, end);
    const blocks = fromMarkdown(window, BLOCKS_ONLY).children;
    // The last block may go on past the window, so it is read again with the next.
    const last = end < markdown.length ? blocks.pop() : undefined;
    const again = last?.type === "list" ? last.children.at(-1) : last;
    const taken = again ? window.lastIndexOf("\n", again.position?.start.offset) + 1 : window.length;
    for (const block of blocks) {
      if (block.type !== "heading") continue;
      const source = window.slice(block.position?.start.offset, block.position?.end.offset);
      headings.push({ depth: block.depth, title: textOf(fromMarkdown(source.slice(0, WINDOW))) });
    }
    size = taken === 0 ? size * 2 : WINDOW;
    start += taken;
  }
  return headings;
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
  const present = headingsIn(markdown.replace(FRONT_MATTER, ""));
  const shown = present
    .slice(0, MAX_HEADINGS_SHOWN)
    .map(({ depth = 1, title }) => preview(`${"#".repeat(depth)} ${title}`));
  return required
    .filter((entry) => {
      const [wanted = { title: entry }] = entry.startsWith("#") ? headingsIn(entry) : [];
      return !present.some((heading) => matches(wanted, heading));
    })
    .map((entry) => `The heading ${preview(entry)} is missing; found ${shown.join(", ") || "no Markdown headings"}.`);
}
