import { type Block, negates } from "./blocks.js";
import { lineageOf, type Part } from "./document.js";
import type { Item } from "./items.js";
import { holdsItems } from "./names.js";
import { isAcceptance, type Role, storyNumberOf } from "./spec-sections.js";

const REQUIREMENT_ID = /^(?:__)?((?:N?FR|SC)-\d+[\w.]*?)(?:__)?(?::(?:__)?| [-–—])\s+/;
const NEXT_REQUIREMENT = / (?=(?:N?FR|SC)-\d+\w*: )/;
const EARS_OR_GHERKIN = /\bSHALL\b|^(?:Given|GIVEN)\b.*\b(?:[Tt]hen|THEN)\b/;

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

function listItems(items: Item[], part: Part, { kind }: Role): Item[] {
  if (holdsItems(kind)) return items;
  // Under a heading in another language, say, their form alone marks them as criteria.
  if (kind !== "context") return items.every(isInNotation) ? items : [];
  // Below "Functional Requirements", "Release notes" names a part of the work.
  return items.every(hasId) && lineageOf(part).some((each) => each.kind === "criteria") ? items : [];
}

function proseItems({ node, words, typed }: Block, part: Part, role: Role): Item[] {
  if (!holdsItems(role.kind)) return [];
  const isItem = role.isAllItems && !part.blocks.some(({ items }) => items);
  if (node.type === "code") return isItem ? [{ text: node.value, detail: "" }] : [];
  if (node.type !== "paragraph" || words.endsWith(":")) return [];
  const items = words.split(NEXT_REQUIREMENT).map((text) => ({ text, detail: "" }));
  const isTitle = /^\*\*[^*]+\*\*$/.test(typed);
  return (isItem && !isTitle) || items.some(isInNotation) || /\bMUST\b/.test(words) ? items : [];
}

/** A plain item may need the subheading or the line above it to make sense. One in a notation stands by itself. */
function completed(item: Item, part: Part, lead: string): Item {
  const isSubheading = !part.kind && !isAcceptance(part) && storyNumberOf(part) === undefined;
  const heads = isInNotation(item) && !negates(lead) ? [] : [isSubheading ? `${part.name}:` : "", lead];
  const [prefix = "", id = item.id] = REQUIREMENT_ID.exec(item.text) ?? [];
  return { ...item, id, text: [...heads, item.text.slice(prefix.length)].filter(Boolean).join(" ") };
}

/** The criteria or constraints in one block of a spec. None, if it is only for the generator to read. */
export function itemsIn(part: Part, index: number, role: Role): Item[] {
  const block = part.blocks[index] as Block;
  const above = part.blocks[index - 1];
  const lead = block.items && above?.words.endsWith(":") ? above.words : "";
  const items = block.items ? listItems(withStepsJoined(block.items), part, role) : proseItems(block, part, role);
  return items.map((item) => completed(item, part, lead));
}
