const wordSet = (words: string): Set<string> => new Set(words.split(" "));

/** Abbreviations that lead into what follows, and so end no sentence. */
const LEADING = wordSet(
  "mr mrs ms mx dr prof rev hon capt lt sgt mt vs cf viz approx e.g i.e " +
    "hr fr nr bzw ca ggf evtl vgl inkl z.b d.h sra srta dra mme mlle",
);
/** Abbreviations that may also be a sentence's last word. */
const TRAILING = wordSet("etc inc ltd co corp al esq dept govt misc incl esp lb lbs oz ft hrs yrs usw");
/** Abbreviations that are often part of a name, so that a capital after them says nothing. */
const IN_NAMES = wordSet("st jr sr ave blvd rd gen gov sen rep col");
/** Words that are abbreviations only before a number. */
const BEFORE_NUMBER = wordSet(
  "no nos fig figs vol ch sec art p pp eq ext tel est min max jan feb mar apr jun jul aug sep sept oct nov dec",
);
/** After a doubtful full stop, these start a sentence, where another word would carry on a name. */
const OPENERS = wordSet(
  "the a an it its we he she they i you this that these those there then but however so if when our my his her their " +
    "what why how now later der die das er sie es wir ich dann",
);
/** German writes an ordinal as "3.", and after one of these a number is one. */
const BEFORE_ORDINAL = /\b(?:am|im|vom|zum|zur|beim|ab|bis|de[rmns]|das|die|(?:sein|ihr|mein|unser)e[mnrs]?)\s+\d+$/i;

/** Languages in which a small number with a full stop is an ordinal as a rule. */
const WRITES_ORDINALS = /^(?:de|da|nb|nn|no|fi|et|cs|sk|pl|hu|hr|sl|tr)\b/i;
/** "5 ms" and "HR" are not the titles "Ms" and "Hr". */
const UNIT_OR_ACRONYM = /\d ?(?:ms|hr)$|\b(?:MS|HR|CA|FR)$/;
/** Matches the number of an item, as in "Steps: 1. Mix it. 2. Bake it." */
const ITEM_NUMBER = /(?:^|[:;]\s)\s*\d{1,2}$/;

/** A mark with its closing quotes, where a space follows or the script needs none. Greek asks with a semicolon. */
const STOP = /(?:[\p{Sentence_Terminal}…]|(?<=\p{sc=Greek});)+[\p{Pe}\p{Pf}\p{Pi}"']*/gu;
const NEEDS_NO_SPACE = /[。｡！？]/;
const LETTER_OR_DIGIT = /[\p{L}\p{N}]/u;
const REACH = 40;

/** Whether a full stop ends a sentence, from the text just before it and the word after it. */
function isFullStop(before: string, next: string, isInSmallLetters: boolean, locale: string): boolean {
  const [word = ""] = /[\p{L}\p{M}\p{N}.'’]*$/u.exec(before) ?? [];
  const name = word.toLowerCase();
  const isCapital = /^\p{Lu}/u.test(next);
  const opens = (isCapital || isInSmallLetters) && OPENERS.has(next.toLowerCase());
  if (UNIT_OR_ACRONYM.test(before)) return true;
  if (LEADING.has(name) || (BEFORE_NUMBER.has(name) && /^\d/.test(next))) return false;
  if (TRAILING.has(name)) return isCapital || opens;
  if (word === "I" && /(?:^|\s)\p{Ll}+\s+I$/u.test(before)) return !next.endsWith(".");
  const isInitials = /^(?:\p{LC}{1,2}\.)*\p{LC}$/u.test(word);
  if (isInitials || (IN_NAMES.has(name) && (word !== name || isInSmallLetters))) return opens;
  if (!/^\d{1,2}$/.test(word)) return true;
  const isOrdinal = WRITES_ORDINALS.test(locale) || BEFORE_ORDINAL.test(before) || ITEM_NUMBER.test(before);
  const isOnlyNumber = before.trim() === word;
  return !isOnlyNumber && (opens || !(isOrdinal || (/^\p{Ll}/u.test(next) && !isInSmallLetters)));
}

/** The sentences of one paragraph, heading or list item. Its end ends a sentence, with a mark or without. */
export function sentencesOf(text: string, locale: string): string[] {
  const sentences: string[] = [];
  let start = 0;
  let first = text.search(LETTER_OR_DIGIT);
  for (const { 0: stop, index } of text.matchAll(STOP)) {
    if (first === -1) break;
    if (index < first) continue;
    const end = index + stop.length;
    const following = text.slice(end, end + REACH);
    if (!/^\s/.test(following) && !NEEDS_NO_SPACE.test(stop)) continue;
    // With its full stop, an initial is not taken for the word "A" or "I".
    const [next = ""] = /\p{L}\.|[\p{L}\p{N}]+/u.exec(following) ?? [];
    const isInSmallLetters = /\p{Ll}/u.test(text[first] as string);
    // A sentence can run on past its mark, as in: "Why?" she asked. Or: It was... odd.
    const runsOn = /^\p{Ll}/u.test(next) && /\.\.|…|[?!].*[^?!]$/.test(stop.slice(-REACH));
    if (runsOn) continue;
    if (stop === "." && !isFullStop(text.slice(Math.max(start, index - REACH), index), next, isInSmallLetters, locale))
      continue;
    sentences.push(text.slice(start, end).trim());
    start = end;
    const gap = text.slice(start).search(LETTER_OR_DIGIT);
    first = gap === -1 ? -1 : start + gap;
  }
  return first === -1 ? sentences : [...sentences, text.slice(start).trim()];
}
