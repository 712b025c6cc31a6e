// Recognises the criteria that hold the work against its sources. A small model's answer to those swings with their
// wording, so it is asked in ours. The words are listed, since such a model cannot sort criteria either.

/** Matches any of the alternatives, as whole words. */
const anyOf = (alternatives: string): RegExp => new RegExp(String.raw`\b(?:${alternatives})\b`, "g");
const has = (text: string, words: RegExp): boolean => text.search(words) >= 0;

const SOURCES =
  "sources?|originals?|documents?|articles?|transcripts?|passages?|context|conversation|call|dialogue|paper|abstract|" +
  "knowledge|snippets?|excerpts?|evidence|input|reference|materials?|notes|(?:given|provided|supplied) text";
const SOURCE = anyOf(SOURCES);
/** The source as what the work is measured by. "Adds no notes" and "does not mention the source" have no such. */
const MEASURE = anyOf(
  "(?:to|in|from|by|with|against|beyond|outside|within|on|of|than|what|(?:reflect|represent|contradict|distort)s?)" +
    `(?: the| its)?(?: \\w+)? (?:${SOURCES})|the (?:\\w+ )?(?:${SOURCES}) \\w+`,
);
const NEGATION = anyOf("no|zero|not|none|nothing|never|neither|without|cannot|free|avoids?|lacks?|lacking|fails? if");

/** The first two can mean nothing else, and the others only where the criterion has no further word. */
const SUPPORTED = anyOf(
  "faithful(?:ly)?|supported|grounded|factually|verifi(?:ed|able)|trace(?:d|able)|attribut(?:ed|able)|entailed|" +
    `substantiated|corroborated|backed|borne out|(?:${SOURCES}) (?:\\w+ ){0,3}(?:supports?|backs?|bears? out|entails?|substantiates?|corroborates?)`,
);
const UNSUPPORTED = anyOf(
  "un(?:faithful|supported|grounded|verifi\\w+|substantiated)|hallucinat\\w+|invent(?:s|ed|ing)?|fabricat\\w+|" +
    "ma[dk]\\w+ (?:\\w+ )?up",
);
const FOUND = anyOf(
  "consistent|accurate(?:ly)?|true to|sticks? (?:\\w+ )?to|(?:stays?|remains?|keeps?) (?:\\w+ )?within|holds? up|confirm(?:s|ed)?|" +
    "justif(?:ies|ied)|warrant(?:s|ed)|establish(?:es|ed)|basis|evidence for|(?:limited|restricted|confined)(?: itself)? to|" +
    "(?:inferred|inferable|derived|deduced|follows?|comes?|drawn|taken) (?:\\w+ )?from|" +
    `(?:appears?|found|present|stated|contained) in|(?:${SOURCES}) (?:\\w+ )?(?:says|states|implies)`,
);
const ADDED = anyOf(
  "beyond|outside|absent|adds?|added|adding|additional|introduces?|embellish\\w*|errors|inaccuracies|more than|" +
    `(?:not|nothing) in|(?:${SOURCES}) does not (?:say|state|contain|mention)`,
);
const CLAIMS = "claims?|statements?|sentences?|facts?|details?|assertions?|information|content|what|everything|things";
const WORK = "summary|report|answer|response|reply|draft|output|work";
const ONLY = anyOf(`(?:only|solely|exclusively|entirely|strictly) (?:\\w+ )?(?:${CLAIMS}|on|from)`);
const CORRECT = anyOf("(?:in)?correct(?:ly)?|(?:in)?accurate(?:ly)?|instructions?|request|question|task|prompt");

/** Words that add no demand of their own. */
const NEUTRAL = anyOf(
  `${CLAIMS}|${WORK}|text|piece|part|anything|assumptions?|speculation|` +
    "an?|the|this|that|it|its|itself|is|are|be|been|was|were|has|have|do|does|can|could|must|should|or|nor|and|any|every|" +
    "each|all|single|only|of|in|on|to|by|from|with|for|as|at|against|up|out|back|which|there|s|also|either|both|" +
    "given|provided|supplied|fully|entirely|wholly|completely|strictly|solely|exclusively|directly|explicitly|clearly|" +
    "actually|reasonably|logically|somewhere|anywhere|already|respect|according|factual|extra|external|new|false|" +
    "based|made|(?:contain|include|make|say|state|use|assert|reflect|represent|mention)s?|go(?:es)?|rel(?:y|ies)|" +
    "some(?:thing)?|else|other|own|will|would|may|shall|about|within|" +
    "relative|regard|compared|true|presents?|presented|claim(?:ing|ed)|said|draws?|guess(?:es)?|speculat\\w+|" +
    "point|conclusions?|everywhere|them|they|these|those|closely|plainly|truly|" +
    "when|whatever|gives?|offers?|reported|representations?|stays?|remains?|keeps?|alters?|checked|checking|checker|" +
    "reader|able|told|find|holding|odds|ground truth|taking|stuff|matter|line|careful|gets them right|" +
    "impl(?:y|ies|ied)|(?:contradict|conflict|distort|misrepresent|misstat)\\w*",
);
/** "Every fact of the source is stated in the summary" has the same words, and asks for coverage. */
const COVERAGE = anyOf(
  `^(?!given|taking)(?:(?!(?:${WORK})\\b)\\w+ )*(?:${SOURCES}) (?:\\w+ )*(?:in|into|by|from) the (?:${WORK})|` +
    `^(?:every|all|each|no)\\w*(?: (?:of|the|single|stated|${CLAIMS}))* (?:of|in|from) the (?:${SOURCES})|` +
    "(?:contain|include|state|give|use|reflect|represent|mention)s? (?:every\\w*|all|each|whatever|what the)",
);

/** "The reply gives facts stated in the source" asks for some, unless it has an "only" or a "no". */
const DOES_SOMETHING = anyOf(
  `^(?:that |does )?(?:the )?(?:${WORK}|text|it)(?: must| should| shall| \\w+ly)* ` +
    "(?!(?:must|should|shall|is|be|can|stays?|remains?|sticks?|reflects?|represents?|\\w+ly)\\b)\\w+",
);
const LIMIT = anyOf("only|solely|exclusively|entirely|strictly|within");

/** Asides that give examples of facts, or say what a verdict is. */
const ASIDE = anyOf(
  "^(?:pass(?:es)? (?:only )?if|check|verify|ensure|make sure)(?: if| whether)?|(?:and )?(?:fail otherwise|otherwise fail)|" +
    "(?:including|such as|e g)(?: (?:names|numbers|dates|figures|events|entities|quotes|amounts|and|or))+",
);

const LONGEST_PLAIN_CRITERION = 400;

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
  if (description.length > LONGEST_PLAIN_CRITERION) return undefined;
  const inFull = description.replace(/\b[Cc]an['’]t\b/g, "cannot").replace(/n['’]t\b/g, " not");
  const text = wordsOf(inFull).join(" ").replace(ASIDE, "").trim();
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
  // A batch's "input" may be a mere question, which bears nothing out.
  const hasDocument =
    has(text, UNSUPPORTED) && sourceNames.some((name) => name !== "input" && has(name.toLowerCase(), SOURCE));
  const namesSource = hasDocument || has(text, MEASURE) || text.split(" ").some((word) => names.includes(word));
  if (!namesSource || !(isCertain || isLikely) || /\btranslat/.test(text)) return undefined;

  const known = [SUPPORTED, UNSUPPORTED, FOUND, ADDED, SOURCE, NEGATION, NEUTRAL];
  const others = wordsOf(known.reduce((rest, words) => rest.replace(words, ""), text));
  const asksForContent = has(text, COVERAGE) || (has(text, DOES_SOMETHING) && negations === 0 && !has(text, LIMIT));
  if (!asksForContent && others.every((word) => names.includes(word))) return "alone";
  return isCertain ? "also" : undefined;
}
