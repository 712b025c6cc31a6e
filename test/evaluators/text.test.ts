import { text } from "harness-kit/evaluators";
import { expect, test } from "vitest";
import { judge } from "./support.js";

const statusOf = async (rules, output) => (await judge(text(rules), output)).status;
const countOf = async (unit, output) =>
  Number(/has (\d+)/.exec((await judge(text({ [unit]: { max: 0 } }), output)).evidence)?.[1]);

test("says what is missing, what is not allowed and where, and what would pass", async () => {
  const rules = { mustContain: ["14 days", /\bEUR \d+/], mustNotContain: ["risk-free"], words: { min: 6 } };
  expect(await judge(text(rules), "Hello.\nIt is Risk-Free.")).toMatchObject({
    status: "fail",
    evidence: [
      'The text does not contain "14 days".',
      "The text does not contain wording that fits the regular expression /\\bEUR \\d+/.",
      'Not allowed: "Risk-Free" on line 2, in "Hello. It is Risk-Free.".',
      "The text has 4 words; the least is 6.",
    ].join("\n"),
    fix: [
      'Add "14 days", anywhere that a reader sees it.',
      "Add wording that fits the regular expression /\\bEUR \\d+/, anywhere that a reader sees it.",
      'Remove or reword "Risk-Free" on line 2.',
      "Add at least 2 words.",
    ].join(" "),
  });
  expect(await statusOf(rules, "Cancel within 14 days for EUR 5.")).toBe("pass");
});

test.each(["can’t lose café", "CAN'T\r\n  LOSE CAFÉ", "can't\u00a0lo\u200bse cafe\u0301"])(
  "finds a phrase typed as %j",
  async (output) => {
    expect(await statusOf({ mustNotContain: ["can't lose café"] }, output)).toBe("fail");
  },
);

test("a phrase is not a pattern, and case can be made to count", async () => {
  expect(await statusOf({ mustContain: ["a.c (1+1)"] }, "abc 11")).toBe("fail");
  expect(await statusOf({ mustContain: ["a.c (1+1)"] }, "A.C (1+1)")).toBe("pass");
  expect(await statusOf({ mustContain: ["NASA"], caseSensitive: true }, "nasa")).toBe("fail");
});

test("a global or sticky pattern gives the same verdict each time", async () => {
  const evaluator = text({ mustNotContain: [/bad/gy] });
  for (let run = 0; run < 2; run++) expect((await judge(evaluator, "so bad")).status).toBe("fail");
});

test.each([
  ["words", "It's 3.5 km — isn't it?", 5],
  ["words", "我喜欢音乐", 3],
  ["sentences", "今日は晴れです。明日は雨です。", 2],
  ["sentences", "Dr. Lee wrote a line that\nWraps here. It ends.", 2],
  ["sentences", "# Plan\n1. Buy milk.\n2. Go home\n\n---", 3],
  ["characters", "e\u0301👨‍👩‍👧🇫🇷\n", 3],
])("counts the %s of %j", async (unit, output, count) => {
  expect(await countOf(unit, output)).toBe(count);
});

test("counts a long text exactly", async () => {
  const long = `${"x".repeat(5000)} ${"Go 🇫🇷🇫🇷 on, it's naïve. ".repeat(1000)}`;
  expect(await countOf("words", long)).toBe(4001);
  expect(await countOf("sentences", long)).toBe(1000);
  expect(await countOf("characters", long)).toBe(5000 + 22 * 1000);
});

test("headings are Markdown headings, not words in a paragraph or in code", async () => {
  const output = "\ufeffSummary\r\n=======\r\n\r\n### 2. **Next steps:**\r\n\r\nRisks\r\n\r\n```\r\n# Costs\r\n```";
  expect(await statusOf({ headings: ["# Summary", "next steps"] }, output)).toBe("pass");
  for (const heading of ["Risks", "Costs", "## Summary"]) {
    expect((await judge(text({ headings: [heading] }), output)).evidence).toContain(
      `"${heading}" is missing; found "# Summary"`,
    );
  }
});

test("a long list or code block hides no heading after it, and shows none inside it", async () => {
  const output = `${"- item\n  # Nested\n".repeat(300)}\n\`\`\`\n${"# Code\n\n".repeat(600)}\`\`\`\n\n# End`;
  const { evidence } = await judge(text({ headings: ["End", "Code"] }), output);
  expect(evidence).toBe('The heading "Code" is missing; found "# End".');
});

test.each(["TODO: more", "Dear [Your Name],", "Hi {{ name }}", "Lorem ipsum", "<insert date>", "On [Date] we"])(
  "%j is a placeholder",
  async (output) => expect(await statusOf({ noPlaceholders: true }, output)).toBe("fail"),
);

test("links, citations, check boxes and ordinary words are not placeholders", async () => {
  const output =
    "See [your account](/a), [here][1] and [2] [sic].\n- [ ] Todo el día\n<input placeholder='a'> <address>";
  expect(await statusOf({ noPlaceholders: true }, output)).toBe("pass");
});

test("an output that is not text is an error, and one past the limit fails unread", async () => {
  expect(await judge(text({ mustNotContain: ["a"] }), { b: 1 })).toMatchObject({
    status: "error",
    retry: { retryable: false },
  });
  expect(await statusOf({ mustNotContain: ["a"] }, "b".repeat(5_000_001))).toBe("fail");
});

test.each([
  [{}, "at least one rule"],
  [{ mustContain: [""] }, "mustContain[0]"],
  [{ words: { min: 5, max: 2 } }, "keep min at or below max"],
  [{ maxWords: 5 }, "maxWords is unknown"],
  [{ words: { max: 2 }, locale: "en_US" }, "language tag"],
])("refuses %j", (rules, message) => expect(() => text(rules as never)).toThrow(message));

test("an empty text fails although it breaks no rule, unless a bound of 0 allows it", async () => {
  expect(await judge(text({ noPlaceholders: true }), "")).toMatchObject({ evidence: "The text is empty." });
  expect(await statusOf({ mustNotContain: ["a"], words: { max: 9 } }, " \r\n\u200b")).toBe("fail");
  expect(await statusOf({ mustNotContain: ["a"], words: { min: 0 } }, "")).toBe("pass");
});

test.each([
  ["guaranteed returns", "**Guaranteed** _returns_"],
  ["元本保証", "元本\r\n保証です"],
  ["元本保証", "**元本**保証"],
])("finds %j in %j", async (phrase, output) => {
  expect(await statusOf({ mustNotContain: [phrase] }, output)).toBe("fail");
});

test("front matter holds no headings", async () => {
  const { evidence } = await judge(text({ headings: ["Risks"] }), "---\n# Risks\ntitle: Plan\n---\n# Plan");
  expect(evidence).toBe('The heading "Risks" is missing; found "# Plan".');
});

test.each([
  ["€40", "We refund €40.", "pass", "fail"],
  ["€40", "€400, or €40, as you like", "pass", "fail"],
  ["€40", "€30-€40", "pass", "fail"],
  ["€40", "€40.00", "pass", "fail"],
  ["2024", "On 1/5/2024", "pass", "fail"],
  ["40元", "退款40元整", "pass", "fail"],
  [",", "4,500", "pass", "fail"],
  [/€40/, "€400", "pass", "fail"],
  ["€40", "€400", "fail", "pass"],
  ["€40", "€40,000", "fail", "pass"],
  ["€40", "€40.000", "fail", "pass"],
  ["€40", "€40.50", "fail", "pass"],
  ["€40", "€40,50", "fail", "pass"],
  ["14 days", "114 days or 1.14 days", "fail", "pass"],
  ["٤٠", "٤٠٠", "fail", "pass"],
  ["102", "10²", "fail", "pass"],
  // Where a reader could take it either way, neither rule passes.
  ["€40", "€40 000", "fail", "fail"],
  ["€40", "€40&nbsp;000", "fail", "fail"],
  ["€40", "€40**0**", "fail", "fail"],
  ["€40", "€40k", "fail", "fail"],
  ["€40", "Balance: −€40", "fail", "fail"],
  ["四十", "四十五", "fail", "fail"],
  ["123456789", "7,123456789,5", "fail", "fail"],
  ["192.168", "192.168.1.1", "fail", "fail"],
  [/€\d+/, "Hi <!-- €40 -->", "fail", "fail"],
])("%s in %j: a requirement gives %s, and a ban %s", async (phrase, output, required, banned) => {
  for (const rules of [{ mustContain: [phrase] }, { uses: [{ phrase, min: 1 }] }])
    expect(await statusOf(rules, output)).toBe(required);
  expect(await statusOf({ mustNotContain: [phrase] }, output)).toBe(banned);
});

test("a text neither starts nor ends with part of a number, and a limit counts whole ones", async () => {
  expect(await statusOf({ startsWith: "€40" }, "€400 is due")).toBe("fail");
  expect(await statusOf({ endsWith: "40 euros" }, "Pay 140 euros")).toBe("fail");
  expect(await statusOf({ uses: [{ phrase: "40", min: 1, max: 1 }] }, "400, 40 and 140")).toBe("pass");
});
