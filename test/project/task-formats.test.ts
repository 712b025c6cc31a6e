import { describe, expect, test } from "vitest";
import { readFreeForm } from "../../src/tasks/formats/free-form.js";
import { parseTask } from "../../src/tasks/parse-task.js";
import { sourceOf } from "../../src/tasks/source.js";
import { KIRO, PLAN, SPEC_KIT } from "./task-samples.js";

const criteriaOf = (text: string) =>
  parseTask(text).contract.criteria.map(({ id, description, required }) =>
    [id, description, required === false && "optional"].filter(Boolean).join(" | "),
  );

describe("Kiro's requirements", () => {
  const CRITERIA = [
    "1.1 | WHEN a bike is chosen THEN the app SHALL hold it",
    "1.2 | The hold lasts ten minutes",
    "2.1 | THE App SHALL mail a receipt",
  ];

  test("are the acceptance criteria, and the rest goes to the generator", () => {
    const { contract, notices } = parseTask(KIRO);
    expect(criteriaOf(KIRO)).toEqual(CRITERIA);
    for (const words of ["Requirement 1: Holds", "I want to hold a bike", "**Dock**"]) {
      expect(contract.objective).toContain(words);
    }
    expect(notices).toEqual([expect.stringMatching(/line 9, under "Glossary"/)]);
  });

  test.each([
    ["labels for headings", KIRO.replaceAll("#### Acceptance Criteria", "**Acceptance Criteria:**")],
    ["an objective for a story", KIRO.replaceAll("User Story", "Objective")],
    ["no blank lines", KIRO.replaceAll("#### Acceptance Criteria", "Acceptance criteria:").replaceAll("\n\n", "\n")],
    ["a list in the story", KIRO.replace("it waits.", "it waits.\n\n- like a library\n- or a cinema")],
    ["a remark among the criteria", KIRO.replace("2. The hold", "\n**Note:** ask first\n\n2. The hold")],
    ["notes after the criteria", `${KIRO}\n**Technical Notes:**\n- Use the queue\n`],
    ["checkboxes", KIRO.replace(/^\d\./gm, "- [ ]")],
    ["Windows line ends", KIRO.replaceAll("\n", "\r\n")],
  ])("with %s", (_name, text) => expect(criteriaOf(text)).toEqual(CRITERIA));

  test("say which requirement has no criteria", () => {
    const text = `${KIRO}\n### Requirement 3: Maps\n\n**User Story:** As a rider, I want a map.\n`;
    expect(criteriaOf(text)).toEqual(CRITERIA);
    expect(parseTask(text).notices.at(-1)).toMatch(/"Requirement 3: Maps", at line \d+, has no criteria/);
  });
});

describe("spec-kit's spec", () => {
  const CRITERIA = [
    "1.1 | Given a free bike, When it is chosen, Then it is held",
    "FR-001 | System MUST keep each hold",
    "FR-002 | Riders MUST be able to cancel",
    "SC-001 | A hold takes under 5 seconds",
  ];

  test.each([
    ["as the template has it", SPEC_KIT],
    ["with underscores for emphasis", SPEC_KIT.replace(/\*(\([^)]+\))\*/g, "_$1_")],
    ["with a bullet for each step", SPEC_KIT.replace("1. **Given**", "- **Given**").replace(/, \*\*/g, ",\n- **")],
    ["with requirements in groups", SPEC_KIT.replace("- **FR-002", "\n#### Release notes\n\n- **FR-002")],
    ["with requirements as lines", SPEC_KIT.replaceAll("- **FR", "**FR")],
    ["with a label in another language", SPEC_KIT.replace("Acceptance Scenarios", "Cenários de aceitação")],
    ["with a checklist for its reviewer", `${SPEC_KIT}\n## Review & Acceptance Checklist\n### Quality\n- [x] Clear\n`],
  ])("%s", (_name, text) => expect(criteriaOf(text)).toEqual(CRITERIA));

  test("says what is not checked, or not yet clear", () => {
    const { notices } = parseTask(SPEC_KIT.replace("to cancel", "to [NEEDS CLARIFICATION: what?]"));
    expect(notices.join("\n")).toMatch(/"Edge Cases".*\n.*"Key Entities.*\nFR-002 is still marked/);
  });
});

describe("a plan of checkboxes", () => {
  test("has a criterion for each box", () => {
    expect(criteriaOf(PLAN)).toEqual([
      "1 | Make docks: Ten of them",
      "2 | Make bikes",
      "2.1 | Make frames",
      "2.2 | Make bells | optional",
      "3 | Make maps",
    ]);
    expect(parseTask(PLAN).notices.join("\n")).toMatch(/line 15 is cancelled.*\n.*lists at lines 19/);
  });

  test("is the same job once boxes are ticked", () => {
    expect(parseTask(PLAN.replace("[ ] 3", "[x] 3")).contract).toEqual(parseTask(PLAN).contract);
  });

  test("keeps a section of criteria beside its boxes, and leaves out what is not wanted", () => {
    const text = "# App\n## A\n- [ ] a\n## B\n- [ ] b\n## Out of scope\n- [ ] c\n## Success criteria\n- d";
    expect(criteriaOf(text)).toEqual(["c1 | a", "c2 | b", "c3 | d"]);
  });

  test("is not what a task with one list of ideas is", () => {
    expect(criteriaOf("Write.\n## Criteria\n- a\n## Ideas\n- [ ] b")).toEqual(["c1 | a"]);
  });

  test("is not what a file's only list is, if some of its items have no box", () => {
    expect(criteriaOf("Write.\n\n- [ ] a\n  - [ ] b\n- c\n## Notes\n- d")).toEqual(["c1 | a: b", "c2 | c"]);
  });

  test("is refused if a box would be missed", () => {
    expect(() => parseTask(`${PLAN}\n### [ ] Make locks\n`)).toThrow(/box on line 21 does not start a list item/);
  });
});

test("a contract from the earlier reading is kept only while the file is unchanged", () => {
  const stored = readFreeForm(sourceOf(SPEC_KIT)).contract;
  expect(stored.criteria.at(2)?.description).toMatch(/^Key Entities/);
  expect(parseTask(SPEC_KIT, stored)).toEqual({
    contract: stored,
    notices: [expect.stringMatching(/stored contract/)],
  });
  const edited = SPEC_KIT.replace("it is held", "it is locked");
  expect(parseTask(edited, stored)).toEqual(parseTask(edited));
  expect(parseTask(SPEC_KIT, parseTask(SPEC_KIT).contract)).toEqual(parseTask(SPEC_KIT));
});
