import { UNSPACED } from "../../matching/fold.js";
import { segmenterFor, segmentsOf } from "./segments.js";

const UNSPACED_RUN = new RegExp(`${UNSPACED.source}+`, "gu");
/** A hyphen or a short dash joins words, and a long dash or an ellipsis parts them. */
const WORD_GAP = /[\s—―…、。，；：！？]+|--+|\.{3,}/;
const REACH = 40;

/** As a word processor counts: what stands between spaces is one word, if it has a letter or a digit. */
export function countWords(text: string, locale: string): number {
  const unspaced: string[] = [];
  const spaced = text.replace(UNSPACED_RUN, (run) => {
    unspaced.push(run);
    return " ";
  });
  let count = spaced.split(WORD_GAP).filter((word) => /[\p{L}\p{N}]/u.test(word)).length;
  if (unspaced.length === 0) return count;
  for (const { isWordLike } of segmentsOf(unspaced.join(" "), segmenterFor("word", locale))) if (isWordLike) count++;
  return count;
}

/** Like `\b`, in any script: false in the middle of a word. */
export function isWordBoundary(text: string, offset: number): boolean {
  const [before = ""] = /[\p{L}\p{N}\p{M}_]$/u.exec(text.slice(Math.max(0, offset - 2), offset)) ?? [];
  const [after = ""] = /^[\p{L}\p{N}\p{M}_]/u.exec(text.slice(offset, offset + 2)) ?? [];
  if (!before || !after) return true;
  if (!UNSPACED.test(before + after)) return false;
  const start = Math.max(0, offset - REACH);
  const words = segmenterFor("word", "en").segment(text.slice(start, offset + REACH));
  return words.containing(offset - start)?.index === offset - start;
}
