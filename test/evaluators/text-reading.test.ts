import fc from "fast-check";
import { text } from "harness-kit/evaluators";
import { describe, expect, test } from "vitest";
import { judge } from "./support.js";

const statusOf = async (rules, output) => (await judge(text(rules), output)).status;
const countOf = async (unit, output) =>
  Number(/has (\d+)/.exec((await judge(text({ [unit]: { min: 1e6 } }), output)).evidence)?.[1]);

describe("a phrase is found as a reader finds it", () => {
  test.each([
    ["final offer", "ﬁnal oﬀer"],
    ["secret", "ＳＥＣＲＥＴ"],
    ["secret", "𝐬𝐞𝐜𝐫𝐞𝐭"],
    ["secret", "se\u200cc\u2066r\u00ade\ufe0ft"],
    ["no-cost", "no‒cost"],
    ["no–cost", "no−cost"],
    ["no-cost", "a no-\n  cost plan"],
    ["guarantee", "we guaran-\ntee it"],
    ["R&D", "R&amp;D"],
    ["secret", "s&#101;cr&shy;et"],
    ["no-cost", "no\\-cost"],
    ["best price", "[best](<a b> 'c') [price][1]\n\n[1]: /x"],
    ["best price", "[best](file:///x) price"],
    ["secret", "s*ec*`r`~~et~~"],
    ["secret", "se<b>cr</b><!-- x -->et"],
    ["best price", "<div>\n<p>best<br>pri&#99;e</p></div>"],
    ["best price", "> - the best\n>   price"],
    ["best price", "| a |\n|---|\n| b**est** price |"],
    ["best price", "best \x1b[1mprice\x1b[0m"],
    ["straße", "STRASSE"],
    ["STRASSE", "Straẞe"],
    ["istanbul", "İSTANBUL"],
    ["ılık", "ILIK"],
    ["İzmir", "izmir"],
    ["οδός", "ΟΔΌΣ"],
    ["—", "a &mdash; b"],
    ["**bold**", "so **bold**"],
    ["example.com/a", "[here](https://example.com/a)"],
  ])("%j in %j", async (phrase, output) => {
    expect(await statusOf({ mustNotContain: [phrase] }, output)).toBe("fail");
    expect(await statusOf({ mustContain: [phrase] }, output)).toBe("pass");
  });

  test.each([
    ["—", "- a well-known list"],
    ["™", "atmosphere"],
    ["\u200b", "plain"],
    ["--force", "use -force"],
    ["cafe", "café"],
    ["kır", "kir"],
    ["best price", "- *the* best\n- price"],
    ["best price", "| a | b |\n|-|-|\n| *best* | price |"],
  ])("%j is not in %j", async (phrase, output) => {
    expect(await statusOf({ mustNotContain: [phrase] }, output)).toBe("pass");
  });

  test("whatever markup is put between its letters", async () => {
    const wrappers = ["$", "<i>$</i>", "[$](/a)", "$\u200d", "$<!-- -->", "$&ZeroWidthSpace;"];
    const evaluator = text({ mustNotContain: ["refund"] });
    const dressed = fc.array(fc.constantFrom(...wrappers), { minLength: 6, maxLength: 6 });
    const isCaught = async (chosen) => {
      const word = [..."ReFund"].map((letter, index) => chosen[index].replace("$", letter)).join("");
      return (await judge(evaluator, `No ${word} today`, { evidenceDir: "" })).status === "fail";
    };
    await fc.assert(fc.asyncProperty(dressed, isCaught), { seed: 1, numRuns: 100 });
  });

  test.each([
    "Hi <!-- terms apply --> there",
    "Hi\n\n  <!-- terms apply",
    "<div>\n<!-- a\n\nterms apply\n-->\n</div>\n\nHi",
    "<p>Hi</p>\n\n    <!-- terms apply -->",
  ])("a comment breaks a ban and meets no requirement: %j", async (output) => {
    expect(await statusOf({ mustNotContain: ["terms apply"] }, output)).toBe("fail");
    expect((await judge(text({ mustContain: ["terms apply"] }), output)).evidence).toContain("only in a comment");
  });

  test("a comment counts where it is shown as code, or is what was asked for", async () => {
    expect(await statusOf({ mustContain: ["terms"] }, "Write `<!-- terms -->`")).toBe("pass");
    expect(await statusOf({ mustContain: ["<!-- toc -->"] }, "Hi\n<!-- toc -->")).toBe("pass");
    expect(await statusOf({ mustNotContain: ["a"] }, "<!-- nothing -->")).toBe("fail");
  });

  test("a pattern sees the Markdown", async () => {
    expect(await statusOf({ mustContain: [/\*\*a\*\*b/], mustNotContain: [/ab/] }, "**a**b")).toBe("pass");
  });

  test("a failure quotes the words as they were written, with their line", async () => {
    const output = `${"ﬁ ß\u200b ".repeat(300)}\n\n> A [Ｇroße](/x\n> "y") deal\n\nThe **G**roße deal`;
    const { evidence, fix } = await judge(text({ mustNotContain: ["grosse deal"] }), output);
    expect(evidence).toMatch(/^Not allowed: "Ｇroße deal" on line 3, in ".*A Ｇroße deal The Große deal"/);
    expect(fix).toBe('Remove or reword "Ｇroße deal" on line 3. Remove or reword "Große deal" on line 6.');
  });
});

test.each([
  ["café", "Un café.", "cafés"],
  ["кот", "Это КОТ!", "который"],
  ["कम", "बहुत कम है", "कमी"],
  ["京都", "京都に行く", "東京都に行く"],
  ["acme", "Acme™ tools", "acmeish"],
  ["cat", "concat _cat_", "concat_cat"],
  ["C++", "In C++20", "ABC++"],
  [/ét[ée]/, "l'été", "étés"],
])("%j as a whole word is in %j and not in %j", async (phrase, whole, part) => {
  expect(await statusOf({ mustNotContain: [phrase], wholeWords: true }, whole)).toBe("fail");
  expect(await statusOf({ mustNotContain: [{ phrase, wholeWords: true }] }, part)).toBe("pass");
  expect(await statusOf({ mustNotContain: [phrase] }, part)).toBe("fail");
});

test.each([
  ["words", "An up-to-date and/or e-mail guide, 10–20 pages—no more.", 9],
  ["words", "# Plan\n\n1. Read [the guide](https://a.example/b/c 'A title')\n2. [x] Rest ![a cat](c.png)", 5],
  ["words", "---\ntitle: A b c\n---\nIt costs $1,000.50 &amp; up <!-- a b -->\n\n[1]: https://a.example", 4],
  ["words", "---\nSubject: Hi\n\nHello there\n\n---", 4],
  ["words", "| a | b |\n|---|---|\n| c d | e |", 5],
  ["words", "用Node写代码", 4],
  ["sentences", "J. R. R. Tolkien met the U.K. Minister at 5 p.m. on Jan. 3 in St. Louis.", 1],
  ["sentences", "it rained. we left! why? nobody knows", 4],
  ["sentences", "Steps: 1. Mix it. 2. The oven is next. It took 5 ms. Ask the rep. Bob knows.", 5],
  ["sentences", "It sold well. iPhones did too.", 2],
  ["sentences", "We moved to the U.S. It was big. So am I. Bring pens, ink, etc. Bob has paper.", 5],
  ["sentences", 'Use v1.2 of a.example, e.g. Fig. 3. "Why?" she asked. It was... odd.', 3],
  ["sentences", "Am 3. Oktober kam z. B. Dr. Weber. Er ist 20. Sie nicht.", 3],
  ["sentences", "**Done.** [Next.](/a) यह ठीक है। हाँ।", 4],
  [
    "paragraphs",
    "# Title\nOne\nwrapped.\n\n> Two.\n\n- item\n\n  more\n\n---\n```\na\n\nb\n```\n<!-- c -->\nThree.",
    3,
  ],
  ["bullets", "* a\n  - b\n\n1. c\n\n• d\n\n**bold**\n\n* * *\n```\n- code\n```", 4],
])("counts the %s of %j", async (unit, output, count) => {
  expect(await countOf(unit, output)).toBe(count);
});

test("a number with a full stop is an ordinal where the language has it so", async () => {
  const rules = { sentences: { max: 1 } };
  expect(await statusOf({ ...rules, locale: "de-AT" }, "Wien, 3. Mai")).toBe("pass");
  expect(await statusOf(rules, "We had 3. May had none.")).toBe("fail");
});

test("says where the counted parts are", async () => {
  expect(await judge(text({ paragraphs: { max: 2 }, bullets: { min: 1 } }), "a\n\nb\n\nc")).toMatchObject({
    evidence:
      "The text has 3 paragraphs, on lines 1, 3, 5; the most is 2. The limit is passed in the part that starts on line 5.\n" +
      "The text has 0 bullets; the least is 1.",
    fix: 'Cut at least 1 paragraph. Add at least 1 bullet, each on a line that starts with "- ".',
  });
});

test("counts the uses of a phrase that a reader sees", async () => {
  const output = "[Acme](https://acme.example) <!-- Acme -->\n\n**A**cme";
  expect(await statusOf({ uses: [{ phrase: "acme", min: 2, max: 2 }] }, output)).toBe("pass");
  expect(await judge(text({ uses: [{ phrase: "acme", max: 1 }] }), output)).toMatchObject({
    evidence: 'The text uses "acme" 2 times, on lines 1, 3; the most is 1.',
    fix: 'Remove 1 use of "acme".',
  });
  const prices = { phrase: /€\d+/, description: "a price in euros", min: 2 };
  expect((await judge(text({ uses: [prices] }), "€5")).fix).toBe("Use a price in euros (/€\\d+/) 1 more time.");
});

test("checks how the text starts and ends", async () => {
  const rules = { startsWith: ["Hello", "Dear"], endsWith: "Any questions?" };
  expect(await statusOf(rules, "\n# **Dear** all\n\n*Any\nquestions?*\n<!-- end -->\n")).toBe("pass");
  expect(await judge(text(rules), "Sure! Dear all,\n\nAny questions? Bye")).toMatchObject({
    evidence: expect.stringMatching(
      /starts with "Sure! Dear.* line 1, and not with "Hello" or "Dear".\n.*Bye" on line 3/,
    ),
    fix: expect.stringContaining('Make the text end with "Any questions?", and put nothing after that.'),
  });
  expect(await statusOf({ startsWith: /^b/m }, "a\nb")).toBe("fail");
  expect(await statusOf({ endsWith: /a$/m }, "a\nb")).toBe("fail");
  expect(await statusOf({ startsWith: "Dear", wholeWords: true }, "Dearth")).toBe("fail");
});

test("new options leave the released fingerprint alone until they are used", () => {
  const released = "89fbb494420bf47439acb3110383f49a3e524232aa65dd9f4d61fc650d0d8304";
  const rules = { mustContain: ["a", /b/i], words: { max: 5 } };
  expect(text({ ...rules, wholeWords: false, uses: [], timeoutMs: 5 }).fingerprint).toBe(released);
  expect(text({ ...rules, wholeWords: true }).fingerprint).not.toBe(released);
});
