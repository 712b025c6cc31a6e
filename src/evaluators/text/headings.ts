import { fold } from "../../matching/fold.js";
import { preview } from "../json-value.js";
import { type Block, render } from "./render.js";

const MAX_HEADINGS_SHOWN = 20;

function plain(title: string): string {
  const folded = fold(title, { caseSensitive: false, wholeWords: false }).replace(/[Iı]/g, "i");
  return folded.replaceAll("—", "-").replace(/\s+/g, " ").trim().replace(/ ?:$/, "");
}

/** A line for each of `required` that is not a Markdown heading. One written with `#` marks must be at that level. */
export function missingHeadings(blocks: Block[], required: string[]): string[] {
  const headings = blocks.filter(({ depth }) => depth !== undefined);
  const present = headings.map(({ depth, text }) => {
    const title = plain(text);
    return { depth, titles: [title, title.replace(/^\d+(\.\d+)*[.)] |^\d+(\.\d+)+ /, "")] };
  });
  const shown = headings
    .slice(0, MAX_HEADINGS_SHOWN)
    .map(({ depth = 1, text }) => preview(`${"#".repeat(depth)} ${text}`));
  return required
    .filter((entry) => {
      const [marked] = entry.startsWith("#") ? render(entry).blocks : [];
      const wanted = plain(marked?.text ?? entry);
      return !present.some(({ depth, titles }) => (marked?.depth ?? depth) === depth && titles.includes(wanted));
    })
    .map((entry) => `The heading ${preview(entry)} is missing; found ${shown.join(", ") || "no Markdown headings"}.`);
}
