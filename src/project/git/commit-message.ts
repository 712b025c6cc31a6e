import { clip, printable } from "../../core/text.js";
import { shortLine } from "../notes/pages.js";
import type { CommitDraft } from "../types.js";

const MAX_LINE_LENGTH = 72;
const MAX_PARAGRAPH_LENGTH = 4000;
const LINE = new RegExp(String.raw`\S.{0,${MAX_LINE_LENGTH - 1}}(?=\s|$)|\S{${MAX_LINE_LENGTH}}`, "gu");

export function draftCommit(
  about: Pick<CommitDraft, "type" | "featureId">,
  subject: string,
  ...paragraphs: string[]
): CommitDraft {
  const body = paragraphs.filter(Boolean).map((part) => clip(printable(part), MAX_PARAGRAPH_LENGTH));
  return { ...about, subject: shortLine(subject, MAX_LINE_LENGTH), body: body.join("\n\n") };
}

export function plainMessage({ subject, body }: CommitDraft): string {
  return [subject, body].filter(Boolean).join("\n\n");
}

/** Within commitlint's usual rules too: a subject in lower case with no full stop, and short lines. */
export function conventionalMessage(draft: CommitDraft): string {
  const { type, subject, body } = draft;
  const header = shortLine(`${type}: ${subject.charAt(0).toLowerCase()}${subject.slice(1)}`, MAX_LINE_LENGTH);
  const wrapped = body.split("\n").flatMap((line) => line.match(LINE) ?? "");
  return plainMessage({ ...draft, subject: header.replace(/[.\s]+$/, ""), body: wrapped.join("\n") });
}
