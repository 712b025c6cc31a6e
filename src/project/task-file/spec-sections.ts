import { lineageOf, type Part } from "./document.js";
import { kindOf, type SectionKind } from "./names.js";

const NUMBERED_STORY = /^\P{L}*(requirement|req|(?:user )?story|us)[ -]?(\d+(?:\.\d+)*)/iu;
const ACCEPTANCE = /^acceptance (criteri(a|on)|scenarios?)\b/;
const CRITERIA = /^(?!section|future|deferred|removed)(\w+ ){1,2}requirements$|^measurable outcomes$/;
/** The sections of the two formats that describe the work, and that nobody means to be checked. */
const DESCRIPTIVE = [
  /^((key )?entities|glossary|definitions|terminology)$/,
  /^(user story|why this priority|independent test|priority|rationale|\w+ notes)$/,
  /^(edge cases?|clarifications|open questions|risks|review( and)? acceptance checklist)$/,
  /^(assumptions|dependencies)( and)?( assumptions| dependencies)?$/,
];

/** In small letters, without numbering, emoji or a remark such as "(mandatory)". */
function wordsIn(name: string): string {
  const bare = name.replace(/\(.*/, "").toLowerCase();
  return bare.replace(/\P{L}+/gu, " ").trim();
}

export const isAcceptance = ({ name }: Part): boolean => ACCEPTANCE.test(wordsIn(name));
/** Of "Requirement 2" or "User Story 2". */
export const storyNumberOf = ({ name }: Part): string | undefined => NUMBERED_STORY.exec(name)?.[2];
/** "Requirements" or "Requirement 2". These head stories and glossaries as well as criteria. */
const isRequirement = ({ name }: Part): boolean =>
  /^requirements?$/.test(wordsIn(name)) || /^req/i.test(NUMBERED_STORY.exec(name)?.[1] ?? "");

export function specKindOf(name: string): SectionKind | undefined {
  const words = wordsIn(name);
  if (NUMBERED_STORY.test(name)) return undefined;
  if (DESCRIPTIVE.some((pattern) => pattern.test(words))) return "context";
  return kindOf(words) ?? (CRITERIA.test(words) || /^acceptance scenarios?$/.test(words) ? "criteria" : undefined);
}

/** The lines of the headings that have such a part straight below them. */
const linesAbove = (parts: Part[]): Set<number | undefined> => new Set(parts.map(({ parent }) => parent?.line));

/** Kiro has stories with acceptance criteria, and spec-kit has acceptance scenarios or key entities. */
export function isSpec(parts: Part[]): boolean {
  const named = (words: RegExp): Part[] => parts.filter(({ name }) => words.test(wordsIn(name)));
  const withUserStory = linesAbove(named(/^user story$/));
  const isStory = (part: Part): boolean =>
    storyNumberOf(part) !== undefined || (withUserStory.has(part.line) && lineageOf(part.parent).some(isRequirement));
  return (
    named(/^acceptance scenarios?$/).length > 0 ||
    (named(/^key entities$/).length > 0 && named(/^functional requirements$/).length > 0) ||
    parts.some((part) => isAcceptance(part) && lineageOf(part.parent).some(isStory))
  );
}

export interface Role {
  /** Its own, or that of the nearest heading above it that has one. */
  kind?: SectionKind;
  /** A heading names it as criteria and has none below it, so even its plain paragraphs are criteria. */
  isAllItems: boolean;
}

/** What each part of a spec holds. */
export function rolesOf(parts: Part[]): Map<Part, Role> {
  const withAcceptance = linesAbove(parts.filter(isAcceptance));
  const withSubheadings = linesAbove(parts.filter(({ kind }) => kind !== "context"));
  const roleOf = (part: Part): Role => {
    const isAllItems = !withSubheadings.has(part.line);
    for (const each of lineageOf(part).filter(({ isTitle }) => !isTitle)) {
      if (isAcceptance(each)) return { kind: "criteria", isAllItems };
      if (each.kind && !isRequirement(each)) return { kind: each.kind, isAllItems };
      // A story's criteria are in its own section of them, and the rest of it explains.
      if (withAcceptance.has(each.line) && each.kind !== "criteria") break;
      if (isRequirement(each)) return { kind: "criteria", isAllItems: false };
    }
    return { isAllItems: false };
  };
  return new Map(parts.map((part) => [part, roleOf(part)]));
}
