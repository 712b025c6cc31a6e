// Recognises the criteria that hold the work against its sources. A small model's answer to those swings with their
// wording, so it is asked in ours. Such a model cannot sort criteria either, so code does.
//
// A criterion that asks for support alone is never put to the model. So each of its clauses must fit one of these
// patterns from end to end: loose words would also fit "keeps all the facts" or "says whether it is supported".

const oneOf = (alternatives: string): string => `(?:${alternatives})`;
/** Joins patterns with spaces. One in brackets may be left out. */
const phrase = (...parts: (string | [string])[]): string =>
  parts
    .map((part) => (Array.isArray(part) ? `(?:(?:${part[0]}) )?` : `(?:${part}) `))
    .join("")
    .trimEnd();
const listOf = (item: string): string => `${oneOf(item)}(?: (?:or |nor )?${oneOf(item)})*`;

const SOURCE_NOUN =
  "sources?|original|documents?|articles?|transcripts?|passages?|context|conversation|call|dialogue|paper|abstract|" +
  "knowledge|snippet|excerpt|evidence|input|reference|material|notes|text";
const SOURCE = phrase(["the|its"], ["given|provided|supplied|retrieved"], `(?:(?:${SOURCE_NOUN}) )?(?:${SOURCE_NOUN})`);
const WORK = "(?:the |this )?(?:summary|report|answer|response|reply|draft|output|text)|it";
const CLAIMS = phrase(
  ["factual"],
  "claims?|statements?|sentences?|facts?|details?|assertions?|information|content|things",
);
const OF_WORK = `(?:made |stated )?(?:in|of|by) (?:${WORK})|(?:that )?(?:${WORK}) (?:makes|says|states|gives|asserts)`;
const ALL_CLAIMS = oneOf(`(?:every|every single|each|all|all of the|all the|the) ${CLAIMS}|(?:every|any)thing`);
const SUBJECT = `${WORK}|${ALL_CLAIMS}(?: (?:${OF_WORK}))?`;

const FULLY =
  "(?:(?:all|also|fully|entirely|wholly|completely|strictly|directly|explicitly|clearly|factually|actually) )*";
const SUPPORTED =
  "faithful|supported|grounded|backed(?: up)?|verified|verifiable|traced(?: back)?|traceable|attributable|entailed|" +
  "substantiated|corroborated|borne out";
const FOUND =
  "true|consistent|accurate|found|stated|present|contained|implied|inferred|derived|confirmed|justified|established";
const BY = "to|by|in|with|against|from|according to|with respect to|relative to|compared (?:to|with)";
const BY_SOURCE = phrase(BY, SOURCE);
const IS_BORNE_OUT = `${FULLY}${listOf(`(?:${SUPPORTED}|${FOUND})(?: (?:${BY}))?`)}`;
const SAYS = "says?|states?|supports?|backs?(?: up)?|bears? out|contains?|mentions?|implies|imply|establish(?:es)?";
const WHAT_IT_SAYS = `${SOURCE}|what (?:${SOURCE} ${FULLY}(?:${SAYS})|is (?:${IS_BORNE_OUT}|in) ${SOURCE})`;

const MADE_UP =
  "unsupported|ungrounded|unverifiable|hallucinated|invented|fabricated|made up|unsubstantiated|distorted|altered|false";
const NOT_IN_SOURCE = phrase(
  ["that|which"],
  `(?:is not|are not|cannot be|not) (?:${IS_BORNE_OUT}|in|from) ${SOURCE}|${SOURCE} does not ${FULLY}(?:${SAYS})|` +
    `(?:is |are |goes |go )?(?:beyond|outside(?: of)?|absent from|unsupported by) (?:${WHAT_IT_SAYS})`,
);
const INVENTION =
  `${listOf(`(?:${listOf(`${MADE_UP}|outside|external|new|extra|additional`)} (?:${CLAIMS}|knowledge))|hallucinations?|fabrications?|factual errors`)}` +
  `(?: (?:${OF_WORK}))?(?: (?:when )?${BY_SOURCE})?|${CLAIMS} of its own|(?:(?:new|extra|additional) )?(?:${listOf(CLAIMS)}|anything|something)(?: (?:${OF_WORK}))? ${NOT_IN_SOURCE}`;
const HAS = "(?:contain|include|make|add|introduce|state|say|assert|use|invent)s?|has|have";
const INVENTS =
  "(?:hallucinat|fabricat)(?:es?|ing)|embellish(?:es|ing|ment)?|invent(?:s|ing)?|distort(?:s|ing)?|misrepresent(?:s|ing)?";
const STRAYS = listOf(
  `(?:${INVENTS}|contradicts?|(?:go|goes) beyond|adds? to)(?: (?:any )?(?:${CLAIMS}|anything|${WHAT_IT_SAYS}|it))?|` +
    `makes? (?:anything|things|stuff|facts) up|makes? up (?:anything|facts)|is (?:${MADE_UP})|(?:${HAS})(?: any)? (?:${INVENTION})`,
);
const NOT = "(?:does |must |should |shall )?not|never|neither|without";

const CLAUSE = new RegExp(
  `^(?:(?:${SUBJECT}) )?(?:(?:must|should|shall|can) )?${oneOf(
    [
      phrase(["is|are|be|stays?|remains?"], `${IS_BORNE_OUT}(?: ${SOURCE})?`),
      phrase(
        `${FULLY}(?:(?:follows?|comes?) from|appears? in|sticks? to|(?:accurately|faithfully) reflects?)`,
        WHAT_IT_SAYS,
      ),
      phrase(
        `only (?:${HAS})|(?:${HAS}) only`,
        `${CLAIMS} (?:that )?(?:(?:is |are )?(?:from|in|${IS_BORNE_OUT}) ${SOURCE}|${SOURCE} (?:${SAYS}))|(?=what)(?:${WHAT_IT_SAYS})`,
      ),
      phrase("(?:is based|relies|rely) (?:only|solely|entirely) on", `(?:${WHAT_IT_SAYS})(?: for its ${CLAIMS})?`),
      phrase(SOURCE, `${FULLY}(?:supports|entails|substantiates|backs up|bears out)`, SUBJECT),
      phrase(`(?:(?:${HAS}|with|there is|there are) )?(?:no|zero)|is free (?:of|from)`, INVENTION),
      phrase(`(?:${HAS}) nothing`, `${NOT_IN_SOURCE}|up|${MADE_UP}`),
      phrase(`${NOT}|nothing(?: (?:${OF_WORK}))?`, STRAYS),
    ].join("|"),
  )}$`,
);
/** Whichever the clause, one of these makes it about support. "Does not contradict" alone would allow additions. */
const IS_ABOUT_SUPPORT = new RegExp(
  `\\b(?:${SUPPORTED}|factually|un(?:supported|grounded)|hallucinat\\w+|invent(?:s|ed|ing)?|fabricat\\w+|ma[dk]es? (?:\\w+ )?up)\\b`,
);
const MAY_BE_ABOUT_SUPPORT = new RegExp(
  `\\b(?:${FOUND}|only|solely|beyond|errors|entails|supports|substantiates|sticks?|follows?|comes?|appears?|accurately|${NOT_IN_SOURCE})\\b`,
);
const NAMES_SOURCE = new RegExp(`\\b(?:(?:the|its|given|provided) (?:\\w+ )?(?:${SOURCE_NOUN})|sources?)\\b`);
const WHAT_WAS_ASKED =
  "(?:the|its|follows?) (?:\\w+ ){0,2}(?:instructions?|request|question|task|prompt)|" +
  "(?:as|was|were|is|user) (?:asked|requested|instructed|told)";
const DOES_AS_ASKED = new RegExp(`\\b(?:${WHAT_WAS_ASKED}|correctly|is (?:correct|accurate|right)$)\\b`);
const LEAD_IN = /^(?:pass(?:es)? (?:only )?if|(?:check|verify|ensure)(?: that)?|is|does) /;
const FAIL_IF = /^fail if (the \w+) /i;
const EXAMPLES = /, (?:including|such as)(?:,? (?:names|numbers|dates|figures|and|or))+, /i;
/** The patterns take more than linear time, and no plain criterion is longer. */
const MAX_LENGTH = 300;

const plainly = (text: string): string =>
  (
    text
      .toLowerCase()
      .replace(/can['’]t/g, "cannot")
      .replace(/n['’]t\b/g, " not")
      .match(/[\p{L}\p{N}]+/gu) ?? []
  ).join(" ");

/** Those of the sources that a criterion calls by name. */
export const sourcesNamedIn = (description: string, names: readonly string[]): string[] =>
  names.filter((name) => ` ${plainly(description)} `.includes(` ${plainly(name)} `));

/** Whether a criterion asks that the work be right, or do what it was told. */
export const asksToBeRight = (description: string): boolean => DOES_AS_ASKED.test(plainly(description));

/** Whether a criterion can only be judged by holding the work against a source. */
export function asksToCompare(description: string, sourceNames: readonly string[]): boolean {
  const text = plainly(description);
  const isNamed = sourcesNamedIn(description, sourceNames).length > 0;
  return (
    sourceNames.length > 0 && (isNamed || [NAMES_SOURCE, IS_ABOUT_SUPPORT, DOES_AS_ASKED].some((one) => one.test(text)))
  );
}

/** "alone" if support is all that the criterion asks for, and "also" if it may ask for more. */
export function asksForSupport(description: string, sourceNames: readonly string[]): "alone" | "also" | undefined {
  const text = plainly(description);
  // A batch's "input" may be a mere question, which bears nothing out.
  const hasDocument = sourceNames.some((name) => name !== "input" && NAMES_SOURCE.test(`the ${plainly(name)}`));
  const isCertain = IS_ABOUT_SUPPORT.test(text);
  const isNamed = NAMES_SOURCE.test(text) || (isCertain && sourcesNamedIn(description, sourceNames).length > 0);
  const isImplied = isCertain && (hasDocument || /\bsummary\b/.test(text));
  if (!(isNamed || isImplied) || /\btranslat/.test(text) || text.length > MAX_LENGTH) return undefined;

  const clauses = description
    .replace(EXAMPLES, " ")
    .replace(FAIL_IF, "$1 never ")
    .split(/[.;:]|,? and |, (?=with )|,? (?=without )/i)
    .map(plainly)
    .filter(Boolean);
  const isAlone = clauses.every((clause) => CLAUSE.test(clause) || CLAUSE.test(clause.replace(LEAD_IN, "")));
  if (isAlone && (isCertain || MAY_BE_ABOUT_SUPPORT.test(text))) return "alone";
  return isCertain && isNamed ? "also" : undefined;
}
