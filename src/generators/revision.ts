import type { Task } from "../core/roles.js";
import { asText } from "../models/fence.js";

/** What a generator is shown after a failed review: its draft and the findings, or the findings alone. */
export type Revision = "edit" | "afresh";

/** A shorter draft costs little to write again, and a small model that is shown one mostly copies it. */
const LONG_DRAFT_LENGTH = 2000;

export function chooseRevision({ previous, guidance, attemptsWithoutGain = 0 }: Task<unknown>): Revision {
  // A person's note speaks of the draft that they saw.
  if (guidance !== undefined) return "edit";
  if (attemptsWithoutGain === 0) return "edit";
  return asText(previous?.output).length >= LONG_DRAFT_LENGTH && attemptsWithoutGain % 2 === 0 ? "edit" : "afresh";
}
