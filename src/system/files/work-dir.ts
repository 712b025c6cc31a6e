// The names and permissions in a work directory. The sandbox and the file tools need them to keep out of one.

export const PRIVATE_DIRECTORY = 0o700;
export const PRIVATE_FILE = 0o600;

export const JOURNAL = "events.jsonl";
export const LOGS = "logs";
export const SET_ASIDE = "set-aside";
export const PROTECTED = ".protected";
export const SNAPSHOTS = ".snapshots";
export const RESULT = "result.json";
export const INBOX = ".inbox";
export const PROCESSES = ".processes";

/** What a sprint writes beside its journal and its lock. */
export const CONTENT =
  /^(task\.md|plan\.md|negotiation\.md|state\.json|review-\d+\.md|result\.json|output(-\d+)?|evidence|logs|set-aside|\.snapshots|\.inbox|\.protected|\.next-output-.*)$/;

export const twoDigits = (number: number): string => String(number).padStart(2, "0");

/** Relative to the work directory, with forward slashes, so that it also serves as a link. */
export const evidencePath = (attempt: number): string => `evidence/${twoDigits(attempt)}`;
