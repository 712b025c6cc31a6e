/** What a heading or a label opens. `context` is shown to the generator under its own heading, and not checked. */
export type SectionKind = "objective" | "criteria" | "optional" | "constraints" | "context";

/** The names that a format gives its sections. Undefined for any other name. */
export type Vocabulary = (name: string) => SectionKind | undefined;

export interface Label {
  name: string;
  kind: SectionKind;
  /** What follows the colon. */
  rest: string;
}

const NAMES: Record<SectionKind, RegExp> = {
  objective: /^(the )?(objectives?|goals?|task|brief|description|summary|overview|purpose)$/,
  optional: /^(optional( criteria| requirements)?|nice to haves?|stretch goals?|bonus)$/,
  criteria:
    /^((acceptance|success|completion|evaluation|review|required|exit|done|the|pass|passing|grading|quality|technical|additional|other|more|further|extra|key|main|core|general) )?(criteri(a|on|as|ons)|requirements?|check ?list|checks)$|^((it is |it's )?done (when|means)|definition of done|must haves?|acceptance( tests)?|required|(non )?functional requirements)$/,
  constraints: /^(constraints?|restrictions)$/,
  context: /^(notes?|context|background|hints?|tips?|examples?|references?|links|out of scope|non goals?)$/,
};

export const holdsItems = (kind?: SectionKind): boolean =>
  kind === "criteria" || kind === "optional" || kind === "constraints";

/** The kind that a name stands for, whatever its case, numbering, emoji or closing punctuation. */
export function kindOf(name: string): SectionKind | undefined {
  const words = name
    .toLowerCase()
    .replace(/’/g, "'")
    .replace(/[^\p{L}']+/gu, " ")
    .replace(/(?<=(acceptance|success) criteria) for .*/, "")
    .trim();
  const kinds = Object.keys(NAMES) as SectionKind[];
  const kind = kinds.find((one) => NAMES[one].test(words));
  // A remark in brackets does not count, as in "Criteria (all must hold)".
  return kind ?? (/^[^(]+\(.*\)\W*$/.test(name) ? kindOf(name.slice(0, name.indexOf("("))) : undefined);
}

/** Splits "Objective: write a poem", bold or not, into a known name and what follows it. */
export function splitLabel(text: string, vocabulary: Vocabulary = kindOf): Label | undefined {
  const [, name = "", rest = ""] = /^([^:：]{1,60})(?:[:：](?:[*_]{1,3}(?=\s|$))?(.*))?$/.exec(text.trim()) ?? [];
  const kind = vocabulary(name);
  return kind && { name: name.replace(/[*_]/g, "").trim(), kind, rest: rest.trim() };
}
