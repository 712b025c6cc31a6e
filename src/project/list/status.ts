/** Each word for a finished feature, with the word that usually stands against it. */
const OPPOSITES = new Map([
  ["done", "pending"],
  ["completed", "pending"],
  ["complete", "pending"],
  ["finished", "pending"],
  ["verified", "pending"],
  ["passing", "failing"],
  ["passed", "failed"],
  ["pass", "fail"],
]);
const NOT_BEGUN = ["pending", "todo", "notstarted", "failing", "failed", "fail", "planned", "open", "backlog", "new"];
const UNDER_WAY = [
  ...["inprogress", "active", "doing", "wip", "started", "partial", "incomplete", "implemented", "untested", "testing"],
  ...["ready", "specready", "draft", "proposed", "queued", "review", "inreview", "blocked", "skipped"],
];

const SKIPPED = new Map<string, "cancelled" | "deferred">([
  ["cancelled", "cancelled"],
  ["canceled", "cancelled"],
  ["wontdo", "cancelled"],
  ["wontfix", "cancelled"],
  ["deferred", "deferred"],
  ["postponed", "deferred"],
]);

const plain = (word: string): string => word.toLowerCase().replace(/[\s_-]/g, "");

/** Why a feature with this status is not to be built, if it is not. */
export const meansSkipped = (word: string): "cancelled" | "deferred" | undefined => SKIPPED.get(plain(word));

/** Undefined for a word that we do not know: guessing could skip a feature, or build one that was dropped. */
export function meansPassing(word: string): boolean | undefined {
  if (OPPOSITES.has(plain(word))) return true;
  return [...NOT_BEGUN, ...UNDER_WAY, ...SKIPPED.keys()].includes(plain(word)) ? false : undefined;
}

export interface StatusWords {
  passing: string;
  failing: string;
}

/** The words to write, which are the file's own wherever it has shown them. */
export function statusWords(used: readonly string[]): StatusWords {
  const passing = used.find((word) => OPPOSITES.has(plain(word)));
  const failing = used.find((word) => NOT_BEGUN.includes(plain(word)));
  const counterpart = [...OPPOSITES].find(([, opposite]) => opposite === plain(failing ?? ""))?.[0];
  return {
    passing: passing ?? counterpart ?? "done",
    failing: failing ?? OPPOSITES.get(plain(passing ?? "")) ?? "pending",
  };
}
