// IFEval's instructions as criteria, with checks written from what each one asks for.
// These are not IFEval's own checks, so a few verdicts may differ, above all on counts of words and sentences.

const count = (text, pattern) => text.match(pattern)?.length ?? 0;
const literal = (text) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");
const quoted = (words) => words.map((word) => `"${word}"`).join(", ");

/** A rule about how many of something there are. */
function amount(relation, wanted, what, measure) {
  const holds = { "at least": (n) => n >= wanted, "less than": (n) => n < wanted, exactly: (n) => n === wanted };
  return [`Has ${relation} ${wanted} ${what}`, (text) => holds[relation](measure(text)) || `It has ${measure(text)}.`];
}

/** The parts between separators, or none if one in the middle is empty. */
function parts(text, separator) {
  const all = text.split(separator).map((part) => part.trim());
  return all.slice(1, -1).includes("") ? [] : all.filter(Boolean);
}

function isJson(text) {
  try {
    JSON.parse(text.trim().replace(/^```(json)?|```$/gi, ""));
    return true;
  } catch {
    return false;
  }
}

const sentences = new Intl.Segmenter("en", { granularity: "sentence" });
const ANSWERS = ["My answer is yes.", "My answer is no.", "My answer is maybe."];

const RULES = {
  "punctuation:no_comma": () => [
    "Has no commas",
    (text) => !text.includes(",") || `It has ${count(text, /,/g)} commas.`,
  ],
  "change_case:english_lowercase": () => [
    "Is all in lowercase letters",
    (text) => text === text.toLowerCase() || "It has capital letters.",
  ],
  "change_case:english_capital": () => [
    "Is all in capital letters",
    (text) => text === text.toUpperCase() || "It has lowercase letters.",
  ],
  "change_case:capital_word_frequency": (k) =>
    amount(k.capital_relation, k.capital_frequency, "words in all capital letters", (text) =>
      count(text, /\b[A-Z]+(-[A-Z]+)*\b/g),
    ),
  "keywords:existence": ({ keywords }) => [
    `Includes the words ${quoted(keywords)}`,
    (text) => {
      const missing = keywords.filter((word) => !text.toLowerCase().includes(word.toLowerCase()));
      return missing.length === 0 || `It lacks ${quoted(missing)}.`;
    },
  ],
  "keywords:forbidden_words": ({ forbidden_words: words }) => [
    `Does not use the words ${quoted(words)}`,
    (text) => {
      const used = words.filter((word) => new RegExp(`\\b${literal(word)}\\b`, "i").test(text));
      return used.length === 0 || `It uses ${quoted(used)}.`;
    },
  ],
  "keywords:frequency": (k) =>
    amount(k.relation, k.frequency, `uses of the word "${k.keyword}"`, (text) =>
      count(text, new RegExp(literal(k.keyword), "gi")),
    ),
  "keywords:letter_frequency": (k) =>
    amount(k.let_relation, k.let_frequency, `uses of the letter "${k.letter}"`, (text) =>
      count(text, new RegExp(literal(k.letter), "gi")),
    ),
  "length_constraints:number_words": (k) =>
    amount(k.relation, k.num_words, "words", (text) => count(text, /[\p{L}\d_]+/gu)),
  "length_constraints:number_sentences": (k) =>
    amount(
      k.relation,
      k.num_sentences,
      "sentences",
      (text) => [...sentences.segment(text.replace(/\s+/g, " "))].length,
    ),
  "length_constraints:number_paragraphs": (k) =>
    amount("exactly", k.num_paragraphs, "paragraphs, separated by ***", (text) => parts(text, "***").length),
  "length_constraints:nth_paragraph_first_word": (k) => [
    `Has exactly ${k.num_paragraphs} paragraphs, separated by blank lines, and paragraph ${k.nth_paragraph} starts with the word "${k.first_word}"`,
    (text) => {
      const all = text.split("\n\n").filter((part) => part.trim());
      if (all.length !== k.num_paragraphs) return `It has ${all.length} paragraphs.`;
      const [word] = all[k.nth_paragraph - 1]
        .trim()
        .replace(/^['"]+/, "")
        .split(/[\s.,?!'"]/);
      return word.toLowerCase() === k.first_word.toLowerCase() || `That paragraph starts with "${word}".`;
    },
  ],
  "detectable_content:number_placeholders": (k) =>
    amount("at least", k.num_placeholders, "placeholders in square brackets", (text) => count(text, /\[.*?\]/g)),
  "detectable_content:postscript": ({ postscript_marker: marker }) => [
    `Ends with a postscript that starts with ${marker}`,
    (text) => text.toLowerCase().replaceAll(". ", ".").includes(marker.toLowerCase()) || "It has no such postscript.",
  ],
  "detectable_format:title": () => [
    "Has a title in double angular brackets",
    (text) => /<<[^\n]*[^\s<>][^\n]*>>/.test(text) || "It has no title in << and >>.",
  ],
  "detectable_format:number_highlighted_sections": (k) =>
    amount(
      "at least",
      k.num_highlights,
      "sections highlighted with Markdown asterisks",
      (text) =>
        [...text.matchAll(/\*([^\n*]*)\*/g), ...text.matchAll(/\*\*([^\n*]*)\*\*/g)].filter(([, inner]) => inner.trim())
          .length,
    ),
  "detectable_format:number_bullet_lists": (k) =>
    amount("exactly", k.num_bullets, "Markdown bullet points", (text) => count(text, /^\s*(\*[^*]|-).*$/gm)),
  "detectable_format:multiple_sections": (k) =>
    amount("at least", k.num_sections, `sections, each marked "${k.section_spliter} X" with X its number`, (text) =>
      count(text, new RegExp(`${literal(k.section_spliter)}\\s?\\d+`, "g")),
    ),
  "detectable_format:json_format": () => [
    "Is JSON and nothing else",
    (text) => isJson(text) || "It is not valid JSON.",
  ],
  "detectable_format:constrained_response": () => [
    `Includes one of ${quoted(ANSWERS)}`,
    (text) => ANSWERS.some((answer) => text.includes(answer)) || "It has none of them.",
  ],
  "startend:quotation": () => [
    "Is wrapped in double quotation marks",
    (text) => /^".*"$/s.test(text.trim()) || "It does not start and end with one.",
  ],
  "startend:end_checker": ({ end_phrase: phrase }) => [
    `Ends with the exact phrase "${phrase}"`,
    (text) =>
      text.trim().replace(/"+$/, "").toLowerCase().endsWith(phrase.trim().toLowerCase()) ||
      "It ends with something else.",
  ],
  "combination:two_responses": () => [
    "Has two different responses, separated by ******",
    (text) =>
      (parts(text, "******").length === 2 && new Set(parts(text, "******")).size === 2) ||
      `It has ${count(text, /\*{6}/g)} such separators.`,
  ],
  "combination:repeat_prompt": ({ prompt_to_repeat: request }) => [
    `Starts by repeating this request word for word: ${request}`,
    (text) => text.trim().toLowerCase().startsWith(request.trim().toLowerCase()) || "It starts with something else.",
  ],
};

/** A row's instructions, each with a function that gives true or what is wrong. */
export function rulesOf({ instruction_id_list: kinds, kwargs }) {
  return kinds.map((kind, index) => {
    const [description, test] = RULES[kind](kwargs[index]);
    return { id: `rule-${index + 1}`, description, test };
  });
}
