import { show } from "../../core/validate.js";
import { type Block, type Item, negates, withDetail } from "../blocks.js";
import { contractOf, type TaskFile, uncheckedLine, uncheckedList, withUniqueIds } from "../contract.js";
import { holdsItems, kindOf, type SectionKind } from "../names.js";
import { lineageOf, type OutlineRules, outlineOf, PLAIN_RULES, type Section } from "../outline.js";
import type { Source } from "../source.js";

const NUMBERED_STORY = /^\P{L}*(requirement|req|(?:user )?story|us)[ -]?(\d+(?:\.\d+)*)/iu;
/** A line of spec-kit's tasks.md, which is a plan although it may repeat the stories of its spec. */
const NUMBERED_TASK = /^\s*[-*] \[.\] T\d{3}\b/;
const ACCEPTANCE = /^acceptance (criteri(a|on)|scenarios?)\b/;
const CRITERIA = /^(?!section|future|deferred|removed)(\w+ ){1,2}requirements$|^measurable outcomes$/;
const REQUIREMENT_ID = /^(?:__)?((?:N?FR|SC)-\d+[\w.]*?)(?:__)?(?::(?:__)?| [-–—])\s+/;
const NEXT_REQUIREMENT = / (?=(?:N?FR|SC)-\d+\w*: )/;
const EARS_OR_GHERKIN = /\bSHALL\b|^(?:Given|GIVEN)\b.*\b(?:[Tt]hen|THEN)\b/;
/** The sections of the two formats that describe the work, and that nobody means to be checked. */
const DESCRIPTIVE = [
  /^((key )?entities|glossary|definitions|terminology)$/,
  /^(user story|why this priority|independent test|priority|rationale|\w+ notes)$/,
  /^(edge cases?|clarifications|open questions|risks|review( and)? acceptance checklist)$/,
  /^(assumptions|dependencies)( and)?( assumptions| dependencies)?$/,
];

/** A name in small letters, without numbering, emoji or a remark such as "(mandatory)". */
function wordsIn(name: string): string {
  const bare = name.replace(/\(.*/, "").toLowerCase();
  return bare.replace(/\P{L}+/gu, " ").trim();
}

const isAcceptance = ({ name }: Section): boolean => ACCEPTANCE.test(wordsIn(name));
/** The number in "Requirement 2" or "User Story 2". */
const storyNumberOf = ({ name }: Section): string | undefined => NUMBERED_STORY.exec(name)?.[2];
/** "Requirements" or "Requirement 2". These head stories and glossaries as well as criteria. */
const isRequirement = ({ name }: Section): boolean =>
  /^requirements?$/.test(wordsIn(name)) || /^req/i.test(NUMBERED_STORY.exec(name)?.[1] ?? "");

function specKindOf(name: string): SectionKind | undefined {
  const words = wordsIn(name);
  if (NUMBERED_STORY.test(name)) return undefined;
  if (DESCRIPTIVE.some((pattern) => pattern.test(words))) return "context";
  return kindOf(words) ?? (CRITERIA.test(words) || /^acceptance scenarios?$/.test(words) ? "criteria" : undefined);
}

const RULES: OutlineRules = { ...PLAIN_RULES, vocabulary: specKindOf };

/** The lines of the headings that have such a section straight below them. */
const linesAbove = (sections: Section[]): Set<number | undefined> =>
  new Set(sections.map(({ parent }) => parent?.line));

/** Kiro has stories with acceptance criteria, and spec-kit has acceptance scenarios or key entities. */
function isSpec(sections: Section[]): boolean {
  const named = (words: RegExp): Section[] => sections.filter(({ name }) => words.test(wordsIn(name)));
  const withUserStory = linesAbove(named(/^user story$/));
  const isStory = (section: Section): boolean =>
    storyNumberOf(section) !== undefined ||
    (withUserStory.has(section.line) && lineageOf(section.parent).some(isRequirement));
  return (
    named(/^acceptance scenarios?$/).length > 0 ||
    (named(/^key entities$/).length > 0 && named(/^functional requirements$/).length > 0) ||
    sections.some((section) => isAcceptance(section) && lineageOf(section.parent).some(isStory))
  );
}

interface Role {
  /** The section's own kind, or that of the nearest heading above it that has one. */
  kind?: SectionKind;
  /** A heading names it as criteria and has none below it, so even its plain paragraphs are criteria. */
  isAllItems: boolean;
}

/** What each section of a spec holds. */
function rolesOf(sections: Section[]): Map<Section, Role> {
  const withAcceptance = linesAbove(sections.filter(isAcceptance));
  const withSubheadings = linesAbove(sections.filter(({ kind }) => kind !== "context"));
  const roleOf = (section: Section): Role => {
    const isAllItems = !withSubheadings.has(section.line);
    for (const each of lineageOf(section).filter(({ isTitle }) => !isTitle)) {
      if (isAcceptance(each)) return { kind: "criteria", isAllItems };
      if (each.kind && !isRequirement(each)) return { kind: each.kind, isAllItems };
      // A story's criteria are in its own section of them, and the rest of it explains.
      if (withAcceptance.has(each.line) && each.kind !== "criteria") break;
      if (isRequirement(each)) return { kind: "criteria", isAllItems: false };
    }
    return { isAllItems: false };
  };
  return new Map(sections.map((section) => [section, roleOf(section)]));
}

const hasId = ({ text }: Item): boolean => REQUIREMENT_ID.test(text);
/** A numbered requirement, an EARS sentence or a Gherkin scenario says by its form that it is a criterion. */
const isInNotation = (item: Item): boolean => hasId(item) || EARS_OR_GHERKIN.test(item.text);

function continues(scenario: string, step: string): boolean {
  if (/^when\b/i.test(step)) return /^given\b/i.test(scenario) && !/\b(then|shall|must)\b/i.test(scenario);
  return /^(given|when)\b/i.test(scenario) && /^(and|but|then)\b/i.test(step);
}

/** A scenario may have its Given, When and Then on a bullet each. */
function withStepsJoined(items: Item[]): Item[] {
  const scenarios: Item[] = [];
  for (const item of items.filter(({ text, detail }) => text || detail)) {
    const last = scenarios.at(-1);
    if (!last || last.detail || !continues(last.text, item.text)) scenarios.push(item);
    else scenarios[scenarios.length - 1] = { ...item, text: `${last.text} ${item.text}` };
  }
  return scenarios;
}

function listItems(items: Item[], section: Section, { kind }: Role): Item[] {
  if (holdsItems(kind)) return items;
  // Under a heading in another language, say, their form alone marks them as criteria.
  if (kind !== "context") return items.every(isInNotation) ? items : [];
  // Below "Functional Requirements", "Release notes" names a part of the work.
  return items.every(hasId) && lineageOf(section).some((each) => each.kind === "criteria") ? items : [];
}

function proseItems({ node, words, typed }: Block, section: Section, role: Role): Item[] {
  if (!holdsItems(role.kind)) return [];
  const isItem = role.isAllItems && !section.blocks.some(({ items }) => items);
  if (node.type === "code") return isItem ? [{ text: node.value, detail: "" }] : [];
  if (node.type !== "paragraph" || words.endsWith(":")) return [];
  const items = words.split(NEXT_REQUIREMENT).map((text) => ({ text, detail: "" }));
  const isTitle = /^\*\*[^*]+\*\*$/.test(typed);
  return (isItem && !isTitle) || items.some(isInNotation) || /\bMUST\b/.test(words) ? items : [];
}

/** A plain item may need the subheading or the line above it to make sense. One in a notation stands by itself. */
function completed(item: Item, section: Section, lead: string): Item {
  const isSubheading = !section.kind && !isAcceptance(section) && storyNumberOf(section) === undefined;
  const heads = isInNotation(item) && !negates(lead) ? [] : [isSubheading ? `${section.name}:` : "", lead];
  const [prefix = "", id = item.id] = REQUIREMENT_ID.exec(item.text) ?? [];
  return { ...item, id, text: [...heads, item.text.slice(prefix.length)].filter(Boolean).join(" ") };
}

/** The criteria or constraints in one block of a spec. None, if it is only for the generator to read. */
function itemsIn(section: Section, index: number, role: Role): Item[] {
  const block = section.blocks[index] as Block;
  const above = section.blocks[index - 1];
  const lead = block.items && above?.words.endsWith(":") ? above.words : "";
  const items = block.items ? listItems(withStepsJoined(block.items), section, role) : proseItems(block, section, role);
  return items.map((item) => completed(item, section, lead));
}

interface Reading {
  section: Section;
  role: Role;
  items: Item[];
  /** All that is not an item, as it was typed. */
  prose: string[];
  notices: string[];
}

function readSection(section: Section, role: Role, markdown: string): Reading {
  const reading: Reading = { section, role, items: [], prose: [], notices: [] };
  const { items, prose, notices } = reading;
  let followsItem = false;
  section.blocks.forEach(({ node, line, typed, items: listed }, index) => {
    const isExample = node.type === "code" && followsItem;
    const found = isExample ? [withDetail(items.pop() as Item, node, markdown)] : itemsIn(section, index, role);
    items.push(...found.map((item) => (role.kind === "optional" ? { ...item, isOptional: true } : item)));
    followsItem = found.length > 0 && node.type !== "code";
    if (found.length > 0 || node.type === "thematicBreak") return;
    prose.push(typed);
    if (listed) notices.push(uncheckedList(line, section.name));
    else if (role.kind === "criteria" && role.isAllItems && !section.blocks[index + 1]?.items) {
      notices.push(uncheckedLine(line));
    }
  });
  return reading;
}

/** Numbers the criteria as Kiro refers to them: the second criterion of requirement 1 is "1.2". */
function numbered(readings: Reading[]): Item[] {
  const counts = new Map<string, number>();
  return readings.flatMap(({ section, items }) => {
    const story = lineageOf(section).map(storyNumberOf).find(Boolean);
    return items.map((item) => {
      if (item.id !== undefined || story === undefined) return item;
      counts.set(story, (counts.get(story) ?? 0) + 1);
      return { ...item, id: `${story}.${counts.get(story)}` };
    });
  });
}

function gapsIn(readings: Reading[], criteria: Item[]): string[] {
  const checked = readings.filter(({ items }) => items.length > 0).flatMap(({ section }) => lineageOf(section));
  const checkedLines = new Set(checked.map(({ line }) => line));
  const stories = readings
    .map(({ section }) => section)
    .filter((section) => section.typedHeading && storyNumberOf(section));
  const unclear = criteria.filter(({ text }) => text.includes("[NEEDS CLARIFICATION"));
  return [
    ...stories
      .filter(({ line }) => !checkedLines.has(line))
      .map(({ name, line }) => `${show(name)}, at line ${line}, has no criteria, so it is not checked.`),
    ...unclear.map(({ id }) => `${id} is still marked NEEDS CLARIFICATION, and is checked as it is written.`),
  ];
}

/** Reads Kiro's requirements.md or spec-kit's spec.md. Undefined for any other file. */
export function readSpec(source: Source): TaskFile | undefined {
  const hasLine = (pattern: RegExp): boolean => source.lines.some((line) => pattern.test(line));
  if (!hasLine(/acceptance|entities/i) || hasLine(NUMBERED_TASK)) return undefined;
  const { sections, markdown } = outlineOf(source, RULES);
  if (!isSpec(sections)) return undefined;

  const readings = [...rolesOf(sections)].map(([section, role]) => readSection(section, role, markdown));
  const criteria = withUniqueIds(numbered(readings.filter(({ role }) => role.kind !== "constraints")));
  const constraints = readings.flatMap(({ role, items }) => (role.kind === "constraints" ? items : []));
  const objective = readings.flatMap(({ section, prose }) =>
    prose.length > 0 || !section.kind || section.isTitle ? [section.typedHeading, ...prose] : [],
  );
  return {
    contract: contractOf(objective.filter(Boolean).join("\n\n"), criteria, constraints),
    notices: [...readings.flatMap(({ notices }) => notices), ...gapsIn(readings, criteria)],
  };
}
