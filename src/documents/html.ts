import { compile, type FormatCallback } from "html-to-text";

/** The library's own tables are padded, and wrap a cell over lines. Here a row is a line, with tabs between cells. */
const cell: FormatCallback = (element, walk, builder) => {
  const isCell = ({ name }: { name?: string }) => name === "td" || name === "th";
  const siblings = element.parent?.children ?? [];
  if (siblings.find(isCell) !== element) builder.addLiteral("\t");
  // Word puts a paragraph in each cell.
  const filled = element.children.filter(({ type, data }) => type !== "text" || data?.trim());
  walk(filled.length === 1 && filled[0]?.name === "p" ? filled[0].children : element.children, builder);
};

/** Otherwise "10²" would become the number 102. */
const raised: FormatCallback = (element, walk, builder) => {
  builder.addInline("^");
  walk(element.children, builder);
};

const line = { leadingLineBreaks: 1, trailingLineBreaks: 1 };

/** The text that a reader of the page sees. */
export function htmlText(html: string): string {
  return compile({
    wordwrap: false,
    limits: { maxInputLength: undefined },
    formatters: { cell, raised },
    selectors: [
      ...["h1", "h2", "h3", "h4", "h5", "h6"].map((selector) => ({ selector, options: { uppercase: false } })),
      ...["img", "svg", "template", "[hidden]"].map((selector) => ({ selector, format: "skip" })),
      ...["tr", "caption", "dt", "dd", "address"].map((selector) => ({ selector, format: "block", options: line })),
      ...["td", "th"].map((selector) => ({ selector, format: "cell" })),
      { selector: "sup", format: "raised" },
      { selector: "a", options: { ignoreHref: true } },
    ],
  })(html);
}
