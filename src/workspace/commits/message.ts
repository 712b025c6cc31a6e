import { clip, printable, shortLine } from "../../core/text.js";

const MAX_LINE_LENGTH = 72;
const MAX_PARAGRAPH_LENGTH = 4000;
const LINE = new RegExp(String.raw`\S.{0,${MAX_LINE_LENGTH - 1}}(?=\s|$)|\S{${MAX_LINE_LENGTH}}`, "gu");

/** What the harness has to say in a commit. */
export interface CommitDraft {
  /** As in Conventional Commits: `feat` builds a feature, `fix` repairs one, and `chore` is the harness's own record. */
  type: "feat" | "fix" | "chore";
  /** One line, such as "Build feature 3: Show the basket". */
  subject: string;
  /** It may be empty. */
  body: string;
  featureId?: string;
}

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

/** The message also keeps commitlint's usual rules: a subject in lower case with no full stop, and short lines. */
export function conventionalMessage(draft: CommitDraft): string {
  const { type, subject, body } = draft;
  const header = shortLine(`${type}: ${subject.charAt(0).toLowerCase()}${subject.slice(1)}`, MAX_LINE_LENGTH);
  const wrapped = body.split("\n").flatMap((line) => line.match(LINE) ?? "");
  return plainMessage({ ...draft, subject: header.replace(/[.\s]+$/, ""), body: wrapped.join("\n") });
}
