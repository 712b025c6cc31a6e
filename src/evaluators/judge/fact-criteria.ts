// Recognises the criteria that hold the work against its sources. A small model's answer to those swings with their
// wording, so it is asked in ours. The words are listed, since such a model cannot sort criteria either.

/** Matches any of the alternatives, as whole words. */
const anyOf = (alternatives: string): RegExp => new RegExp(String.raw`\b(?:${alternatives})\b`, "g");
const has = (text: string, words: RegExp): boolean => text.search(words) >= 0;

const SOURCES =
  "sources?|originals?|documents?|articles?|transcripts?|passages?|context|conversation|call|dialogue|paper|abstract|" +
  "knowledge|snippets?|excerpts?|evidence|input|reference|materials?|notes|(?:given|provided|supplied) text";
const SOURCE = anyOf(SOURCES);
const NEGATION = anyOf("no|not|none|nothing|never|neither|without|cannot|free|avoids?");

/** The first two can mean nothing else, and the others only where the criterion has no further word. */
const SUPPORTED = anyOf(
  "faithful(?:ly)?|supported|grounded|factually|verifi(?:ed|able)|trace(?:d|able)|attribut(?:ed|able)|entailed|" +
    `substantiated|corroborated|backed|borne out|(?:${SOURCES}) (?:\\w+ ){0,3}(?:supports?|backs?|bears? out|entails?)`,
);
const UNSUPPORTED = anyOf(
  "un(?:faithful|supported|grounded|verifi\\w+|substantiated)|hallucinat\\w+|invent(?:s|ed|ing)?|fabricat\\w+|" +
    "ma[dk]\\w+ (?:\\w+ )?up",
);
const FOUND = anyOf(
  "consistent|accurate(?:ly)?|true to|sticks? to|(?:stays?|remains?|keeps?) (?:\\w+ )?within|confirmed|justified|" +
    "(?:inferred|derived|follows?|comes?|drawn|taken) (?:\\w+ )?from|(?:appears?|found|present|stated|contained) in",
);
const ADDED = anyOf("beyond|outside|absent|adds?|added|adding|introduces?|errors|inaccuracies|(?:not|nothing) in");
const CLAIMS = "claims?|statements?|sentences?|facts?|details?|assertions?|information|content|what|everything|things";
const ONLY = anyOf(`(?:only|solely|exclusively) (?:\\w+ )?(?:${CLAIMS}|on|from)`);
const CORRECT = anyOf("(?:in)?correct(?:ly)?|(?:in)?accurate(?:ly)?|instructions?|request|question|task|prompt");

/** Words that add no demand of their own. */
const NEUTRAL = anyOf(
  `${CLAIMS}|summary|report|answer|response|reply|draft|text|output|work|piece|part|anything|assumptions?|speculation|` +
    "an?|the|this|that|it|its|itself|is|are|be|been|was|were|has|have|do|does|can|could|must|should|or|nor|and|any|every|" +
    "each|all|single|only|of|in|on|to|by|from|with|for|as|at|against|up|out|back|which|there|s|also|either|both|" +
    "given|provided|supplied|fully|entirely|wholly|completely|strictly|solely|exclusively|directly|explicitly|clearly|" +
    "actually|reasonably|logically|somewhere|anywhere|already|respect|according|factual|extra|external|new|false|" +
    "based|made|(?:contain|include|make|say|state|use|assert|reflect|represent|mention)s?|go(?:es)?|rel(?:y|ies)|" +
    "impl(?:y|ies|ied)|(?:contradict|conflict|distort|misrepresent|misstat)\\w*",
);
/** "Every fact of the source is stated in the summary" has the same words, and asks for coverage. */
const COVERAGE = anyOf(
  `^(?:every|all|each|no)\\w*(?: (?:of|the|single|${CLAIMS}))* (?:of|in|from) the (?:${SOURCES})|` +
    "(?:contain|include|state|use|reflect|represent|mention)s? (?:every\\w*|all|each)",
);

const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Whether a criterion can only be judged by holding the work against a source. */
export function asksToCompare(description: string, sourceNames: readonly string[]): boolean {
  const words = wordsOf(description);
  const text = words.join(" ");
  const isNamed = sourceNames.flatMap(wordsOf).some((name) => name.length > 2 && words.includes(name));
  return sourceNames.length > 0 && (isNamed || [SOURCE, SUPPORTED, UNSUPPORTED, CORRECT].some((one) => has(text, one)));
}

/** "alone" if support is all that the criterion asks for, and "also" if it may ask for more. */
export function asksForSupport(description: string, sourceNames: readonly string[]): "alone" | "also" | undefined {
  const text = wordsOf(description.replace(/n['’]t\b/g, " not").replace(/\bca not\b/g, "cannot")).join(" ");
  // "Nothing that is not supported" asks for support, and "is not supported" for the opposite.
  const negations = text.match(NEGATION)?.length ?? 0;
  const isCertain = (has(text, SUPPORTED) && negations !== 1) || (has(text, UNSUPPORTED) && negations > 0);
  const isLikely =
    (has(text, FOUND) && negations !== 1) ||
    (has(text, ADDED) && negations > 0) ||
    (has(text, ONLY) && negations === 0) ||
    (has(text, SUPPORTED) && has(text, NEGATION) && /contradict|distort/.test(text));
  // "Consistent with the policy" asks for obedience, so a source's own name counts only beside a certain word.
  const names = isCertain ? ["summary", ...sourceNames.flatMap(wordsOf)] : [];
  const namesSource = has(text, SOURCE) || text.split(" ").some((word) => names.includes(word));
  if (!namesSource || !(isCertain || isLikely) || /\btranslat/.test(text)) return undefined;

  const known = [SUPPORTED, UNSUPPORTED, FOUND, ADDED, SOURCE, NEGATION, NEUTRAL];
  const others = wordsOf(known.reduce((rest, words) => rest.replace(words, ""), text));
  if (!has(text, COVERAGE) && others.every((word) => names.includes(word))) return "alone";
  return isCertain ? "also" : undefined;
}
