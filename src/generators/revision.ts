import type { Task } from "../core/roles.js";
import { asText } from "../models/fence.js";

/** What a generator is shown after a failed review: its draft and the findings, or the findings alone. */
export type Revision = "edit" | "afresh";

const LONG_DRAFT_LENGTH = 2000;
const NEARLY_ALL = 2 / 3;

/** Writing such a draft again would put much that is right at risk. */
function isLongAndNearlyRight({ previous }: Task<unknown>): boolean {
  const items = previous?.review.items ?? [];
  const passed = items.filter(({ status }) => status === "pass").length;
  return asText(previous?.output).length >= LONG_DRAFT_LENGTH && passed >= items.length * NEARLY_ALL;
}

/** Edits while the reviews improve, and then alternates between starting afresh and editing. */
export function chooseRevision(task: Task<unknown>): Revision {
  const { guidance, attemptsWithoutGain = 0, isRepeating } = task;
  if (isRepeating) return "afresh";
  // A person's note speaks of a draft, and makes little sense without one.
  if (guidance !== undefined) return "edit";
  const patience = isLongAndNearlyRight(task) ? 1 : 0;
  return attemptsWithoutGain > patience && (attemptsWithoutGain - patience) % 2 === 1 ? "afresh" : "edit";
}

export function isSameOutput(one: unknown, other: unknown): boolean {
  return asText(one).trim() === asText(other).trim();
}
