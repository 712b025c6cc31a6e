import { show } from "../../core/validate.js";
import { contractOf, type TaskFile, uncheckedLine, uncheckedList, withUniqueIds } from "./contract.js";
import { documentOf, lineageOf, type Part } from "./document.js";
import { type Item, withDetail } from "./items.js";
import type { Source } from "./source.js";
import { itemsIn } from "./spec-items.js";
import { isSpec, type Role, rolesOf, specKindOf, storyNumberOf } from "./spec-sections.js";

/** spec-kit's tasks.md, which may repeat the stories of its spec. */
const NUMBERED_TASK = /^\s*[-*] \[.\] T\d{3}\b/;

interface Reading {
  part: Part;
  role: Role;
  items: Item[];
  /** All that is not an item, as it was typed. */
  prose: string[];
  notices: string[];
}

function readPart(part: Part, role: Role, markdown: string): Reading {
  const reading: Reading = { part, role, items: [], prose: [], notices: [] };
  const { items, prose, notices } = reading;
  let followsItem = false;
  part.blocks.forEach(({ node, line, typed, items: listed }, index) => {
    const isExample = node.type === "code" && followsItem;
    const found = isExample ? [withDetail(items.pop() as Item, node, markdown)] : itemsIn(part, index, role);
    items.push(...found.map((item) => (role.kind === "optional" ? { ...item, isOptional: true } : item)));
    followsItem = found.length > 0 && node.type !== "code";
    if (found.length > 0 || node.type === "thematicBreak") return;
    prose.push(typed);
    if (listed) notices.push(uncheckedList(line, part.name));
    else if (role.kind === "criteria" && role.isAllItems && !part.blocks[index + 1]?.items) {
      notices.push(uncheckedLine(line));
    }
  });
  return reading;
}

/** As Kiro refers to them: the second criterion of requirement 1 is "1.2". */
function numbered(readings: Reading[]): Item[] {
  const counts = new Map<string, number>();
  return readings.flatMap(({ part, items }) => {
    const story = lineageOf(part).map(storyNumberOf).find(Boolean);
    return items.map((item) => {
      if (item.id !== undefined || story === undefined) return item;
      counts.set(story, (counts.get(story) ?? 0) + 1);
      return { ...item, id: `${story}.${counts.get(story)}` };
    });
  });
}

function gapsIn(readings: Reading[], criteria: Item[]): string[] {
  const checked = readings.filter(({ items }) => items.length > 0).flatMap(({ part }) => lineageOf(part));
  const checkedLines = new Set(checked.map(({ line }) => line));
  const stories = readings.map(({ part }) => part).filter((part) => part.typedHeading && storyNumberOf(part));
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
  const { parts, markdown } = documentOf(source, specKindOf);
  if (!isSpec(parts)) return undefined;

  const readings = [...rolesOf(parts)].map(([part, role]) => readPart(part, role, markdown));
  const criteria = withUniqueIds(numbered(readings.filter(({ role }) => role.kind !== "constraints")));
  const constraints = readings.flatMap(({ role, items }) => (role.kind === "constraints" ? items : []));
  const objective = readings.flatMap(({ part, prose }) =>
    prose.length > 0 || !part.kind || part.isTitle ? [part.typedHeading, ...prose] : [],
  );
  return {
    contract: contractOf(objective.filter(Boolean).join("\n\n"), criteria, constraints),
    notices: [...readings.flatMap(({ notices }) => notices), ...gapsIn(readings, criteria)],
  };
}
