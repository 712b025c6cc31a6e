import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, runSprint } from "harness-kit";
import { readTask } from "harness-kit/project";
import { describe, expect, test } from "vitest";
import { parseTask } from "../../src/tasks/parse-task.js";
import { tempDir } from "../support/temp.js";

const CLEAN = {
  objective: "Write a poem.",
  criteria: [
    { id: "c1", description: "It rhymes" },
    { id: "c2", description: "It has four lines" },
  ],
};
const under = (list) => `# Objective\n\nWrite a poem.\n\n## Criteria\n\n${list}\n`;
const described = (text) => parseTask(text).contract.criteria.map(({ description }) => description);
const LIST = "- It rhymes\n- It has four lines\n";

describe("the same task, however it is typed", () => {
  test.each([
    ["-", "-"],
    ["*", "+"],
    ["1.", "2."],
    ["1)", "1)"],
    ["(1)", "(2)"],
    ["a)", "b)"],
    ["a.", "b."],
    ["i.", "ii."],
    ["1.1", "1.2"],
    ["•", "•"],
    ["–", "–"],
    ["☐", "☑"],
    ["- [ ]", "- [x]"],
    ["1. [X]", "2. []"],
    ["[ ]", "[x]"],
    ["    -", "    -"],
    ["\t*", "\t*"],
    ["> -", "> -"],
  ])("with the bullets %j and %j", (first, second) => {
    expect(parseTask(under(`${first} It rhymes\n${second} It has four lines`)).contract).toEqual(CLEAN);
  });

  test.each([
    ["no space after the bullet", under("-It rhymes\n-It has four lines")],
    ["a no-break space", under("-\u00a0It rhymes\n-\u00a0It has four lines")],
    ["wrapped lines", under("- It\n  rhymes\n- It has\nfour lines")],
    ["empty bullets and gaps", under("- It rhymes\n\n-\n\n- It has **four** lines\n- [ ]")],
    ["one paragraph each", under("It rhymes\n\nIt has four lines")],
    ["one subheading each", under("### It rhymes\n### It has four lines")],
    ["a table", under("| # | Criterion |\n|---|:--|\n| 1 | It rhymes |\n| 2 | It has four lines |")],
    ["a comment", under(`<!--\n- old\n\n- older\n-->\n${LIST}`)],
    ["a line that introduces the list", under(`All of the following:\n${LIST}`)],
    ["thanks at the end", under(`${LIST}\nThanks!`)],
    ["a second section of criteria", under("- It rhymes\n\n## Additional requirements\n- It has four lines")],
    ["colour codes from a terminal", under(LIST.replaceAll("-", "\x1b[32m-\x1b[0m"))],
    ["Windows line ends", under(LIST).replaceAll("\n", "\r\n")],
    ["old Mac line ends", under(LIST).replaceAll("\n", "\r")],
    ["front matter", `---\ntitle: x\ntags:\n  - a\n---\n${under(LIST)}`],
    ["underlined headings", `OBJECTIVE\n=========\nWrite a poem.\n\ncriteria\n--------\n${LIST}`],
    ["labels", `Objective: Write a poem.\nCriteria:\n${LIST}`],
    ["labels in lower case", `objective: Write a poem.\ncriteria:\n${LIST}`],
    ["bold labels", `**Goal:** Write a poem.\n\n**Acceptance Criteria**\n${LIST}`],
    ["headings with no space", `#Task\nWrite a poem.\n##Requirements:\n${LIST}`],
    ["decorated headings", `## 1. 🎯 Goal\nWrite a poem.\n## 2. ✅ Done when (all of them)\n${LIST}`],
    ["the objective as the title", `# Write a poem.\n## Definition of Done\n${LIST}`],
    ["the objective in the title", `# Task: Write a poem.\n## Criteria\n${LIST}`],
    [
      "Requirements as the title",
      `# Requirements\n## Goal\nWrite a poem.\n## Acceptance criteria for it\n${LIST}\n## Later`,
    ],
    ["no headings", `Write a poem.\n\n${LIST}`],
    ["a heading in another language", `Write a poem.\n\n## Kriterien\n${LIST}`],
  ])("with %s", (_name, text) => {
    expect(parseTask(text).contract).toEqual(CLEAN);
  });

  test("with a byte-order mark", async () => {
    const path = join(tempDir(), "task.md");
    writeFileSync(path, `\ufeff${under(LIST)}`);
    expect((await readTask(path)).contract).toEqual(CLEAN);
  });
});

describe("nothing is lost", () => {
  test("nested bullets stay with their parent", () => {
    expect(described(under("- It has parts\n  - a title\n    • in bold\n  - a verse\n- It rhymes"))).toEqual([
      "It has parts: a title (in bold); a verse",
      "It rhymes",
    ]);
  });

  test("a line or a subheading above a list is part of each item", () => {
    expect(described(under("It must not:\n- swear\n\n### Title\n- is short"))).toEqual([
      "It must not: swear",
      "Title: is short",
    ]);
    expect(described("Write a poem.\n\nIt must never:\n- swear")).toEqual(["It must never: swear"]);
  });

  test("spaces at the ends of lines change nothing", () => {
    expect(parseTask("Write \na poem.  \nCriteria: \n- a ")).toEqual(parseTask("Write\na poem.\nCriteria:\n- a"));
  });

  test("a sign that starts an item is kept", () => {
    const items = ["> 5 rows", "# of rows is 3", "2024. No other year"];
    expect(described(under(items.map((one) => `• ${one}`).join("\n")))).toEqual(items);
  });

  test.each(["Note", "Optional", "Constraint"])("criteria go on after a line that begins with %s:", (label) => {
    const { criteria } = parseTask(under(`- a\n\n${label}: be brief\n\n- b`)).contract;
    expect(criteria.filter(({ required }) => required !== false).map(({ description }) => description)).toEqual([
      "a",
      "b",
    ]);
  });

  test("code, tags, globs and link targets are kept", () => {
    const items = ["<title> is set", "__init__.py has `a*b`", "src/**/*.ts and test/**/*.ts build", "2*3*4 is 24"];
    expect(described(under([...items, "See [this](http://a.example)"].map((one) => `- ${one}`).join("\n")))).toEqual([
      ...items,
      "See this (http://a.example)",
    ]);
  });

  test("a list in a code block is not criteria", () => {
    const { contract } = parseTask(`Write this:\n\n\`\`\`\nCriteria:\n• one\n\`\`\`\n\n## Criteria\n${LIST}`);
    expect(contract.criteria).toEqual(CLEAN.criteria);
    expect(contract.objective).toContain("Criteria:\n• one");
  });

  test("several sections add up, and a label ends the item above it", () => {
    const text =
      "Write.\nRequirements:\n- a\n- b (optional)\nConstraints:\n- c\n## Nice to have\n- d\n## Done when\n- e";
    expect(parseTask(text).contract).toEqual({
      objective: "Write.",
      criteria: [
        { id: "c1", description: "a" },
        { id: "c2", description: "b", required: false },
        { id: "c3", description: "d", required: false },
        { id: "c4", description: "e" },
      ],
      constraints: ["c"],
    });
  });

  test("a list in another section goes to the generator, with a notice", () => {
    const { contract, notices } = parseTask(`${under(LIST)}\n## Ideas\n- the sea`);
    expect(contract).toEqual({ ...CLEAN, objective: "Write a poem.\n\n## Ideas\n\n- the sea" });
    expect(notices).toEqual([expect.stringMatching(/line 12, under "Ideas".*not checked/)]);
  });

  test("a table gives ids, remarks and what is optional", () => {
    const table = "| ID | Criterion | How | Required |\n|-|-|-|-|\n| a | x \\| y | by eye | yes |\n| b | z | | no |";
    expect(parseTask(under(table)).contract.criteria).toEqual([
      { id: "a", description: "x | y (How: by eye)" },
      { id: "b", description: "z", required: false },
    ]);
  });

  test.each(["Write a poem.", "Criteria: none", "# Two\n\n- lines with ```ticks```"])(
    "the task.md of a sprint gives its contract back (%j)",
    async (objective) => {
      const contract = {
        objective,
        criteria: [
          { id: "a b", description: "1. *Stars*, <b>, [a](b), `code`, _x_ and C:\\dir &amp; more" },
          { id: "tone", description: "Warm", minScore: 0.7 },
          { id: "x`y", description: "Short", required: false, minScore: 0.25 },
        ],
        constraints: ["- No *puns*"],
      };
      const workDir = tempDir();
      const generator = { generate: async () => ({ output: "" }) };
      await runSprint({ workDir, contract, generator, evaluator: check(() => false), limits: { maxAttempts: 1 } });
      expect(await readTask(join(workDir, "task.md"))).toEqual({ contract, notices: [] });
    },
  );
});

test.each([
  ["no list", "Write a poem.", /no criteria/],
  ["an empty section", under(""), /criteria are empty/],
  ["no objective", `## Criteria\n${LIST}`, /no objective/],
  ["two lists and no heading", "Write.\n\n- a\n\nAnd\n\n- b", /lists at lines 3, 7/],
  ["lines with no bullets", under("It rhymes\nIt has four lines"), /Line 7.*one item or several/],
  ["a sentence after the list", under(`${LIST}\nAlso it is short.`), /Line 10.*not in the list/],
  ["an unknown label after a label", `Write.\nCriteria:\n${LIST}\nIdeas:\n- sea`, /Line 6.*new section/],
  ["sections as bullets", "- Objective: write\n- Criteria:\n  - rhymes", /as one of its items/],
  ["a struck-out item", under("- ~~It rhymes~~"), /struck out/],
  ["criteria in front matter", `---\ncriteria:\n  - a\n---\n${under(LIST)}`, /front matter/],
  ["an open code block", under("- a\n\n```\n- b"), /line 9 is never closed/],
  ["too many lines", under("- a\n".repeat(3000)), /over 3000 lines/],
  ["endless nesting", under("- ".repeat(60)), /Line 7 is nested too deeply/],
  ["an open comment", under("- a\n\n<!--\n- b"), /line 9 is never closed/],
])("refuses %s, and says why", (_name, text, message) => {
  expect(() => parseTask(text)).toThrow(message);
});
