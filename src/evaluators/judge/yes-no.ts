import type { Criterion } from "../../core/contract.js";
import { paragraphs, plainFence } from "../../models/fence.js";
import { type Material, renderMaterials } from "../../models/material.js";
import type { Work } from "./work.js";

// A small model answers best when each text is labelled with the criterion's own word for it, and it is asked a plain
// question. Any order to be strict makes it say no to everything.

const KINDS_OF_WORK =
  /\bthe (summary|report|answer|response|reply|translation|email|letter|message|note|essay|article|story|poem|draft|text|code|output)\b/gi;

/** What the criteria call the work. A word that names a source is not that. */
export function nameOfWork(criteria: readonly Criterion[], sources: readonly Material[]): string {
  const words = criteria.flatMap(({ description }) => [...description.matchAll(KINDS_OF_WORK)]);
  const isSource = (word: string) => sources.some(({ name }) => name.toLowerCase().includes(word));
  return words.map(([, word = ""]) => word.toLowerCase()).find((word) => !isSource(word)) ?? "output";
}

export function sourcesPart(sources: readonly Material[], instructions: string | undefined): string {
  const enclose = (kind: string, text: string, name = "") =>
    /^[a-z]+$/i.test(name) && name !== "output" ? plainFence(name, text) : plainFence(kind, text, name);
  return paragraphs(instructions, renderMaterials("source", sources, enclose));
}

export function workPart({ output, files }: Work, name: string): string {
  return paragraphs(plainFence(name, output), renderMaterials("file", files, plainFence));
}

/** One clause, whose subject holds no verb or clause of its own, so that moving its "is" cannot change its meaning. */
const SIMPLE_STATEMENT = /^((?:the|every|each|all) [\w-]+(?: (?:in|of) the [\w-]+)?|it) (is|are) ([^.,;:?!\n]+)\.?$/i;
const MORE_CLAUSES = /\b(and|or|but|not|is|are)\b/i;

/** "The tone is warm." becomes "Is the tone warm?" */
function asQuestion(description: string, name: string): string {
  const [, subject, verb = "", rest = ""] = SIMPLE_STATEMENT.exec(description.trim()) ?? [];
  if (!subject || MORE_CLAUSES.test(rest)) return `Does the ${name} meet the criterion?`;
  return `${/is/i.test(verb) ? "Is" : "Are"} ${subject.replace(/^./, (first) => first.toLowerCase())} ${rest}?`;
}

export function verdictQuestion({ description }: Criterion, name: string): string {
  return `Criterion: ${description}\n${asQuestion(description, name)} Answer Yes or No.`;
}

export function explanationQuestion({ description }: Criterion, name: string): string {
  return `Criterion: ${description}\nThe ${name} does not meet it. In one sentence, say what is wrong and how to fix it.`;
}

const ANSWER =
  /^[\s*_`"'#>]*(?:(?:final )?answer[*_]*:[\s*_`"']*)?(yes|no)[*_`"']*(?:[ \t]*$|[ \t]*[.,:;!\n(–—]|[ \t]+-|(?<=yes) (?=it |the |this ))[\s*_`"']*/im;
/** After a yes, any of these takes it back or leaves it in doubt. */
const RETRACTION =
  /\b(but|however|although|except|partly|partially|mostly|actually|wait)\b|(^|[.,:;!(/]\s*|\b(and|or|is) )\W*no\b\W*($|[.,!])/im;

/** Reads a reply that begins with yes or no. Undefined for any other, and for a yes that is taken back. */
export function readAnswer(reply: string): { isYes: boolean; reason: string } | undefined {
  const match = ANSWER.exec(reply);
  if (match?.index !== 0) return undefined;
  const isYes = match[1]?.toLowerCase() === "yes";
  const reason = reply.slice(match[0].length).trim();
  return isYes && RETRACTION.test(reason) ? undefined : { isYes, reason };
}
