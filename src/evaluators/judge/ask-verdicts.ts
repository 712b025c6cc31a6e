import type { Criterion } from "../../core/contract.js";
import { type Failure, failureOf } from "../../core/errors.js";
import type { ReviewItem } from "../../core/roles.js";
import { errorItem } from "../../core/verdict.js";
import type { Checked } from "./verdicts.js";

const MAX_REPEATS = 2;

const TOO_LONG = "The reply was too long, and was cut off. Keep the evidence short.";

/**
 * Asks for verdicts, and then again for those that were unusable, saying what was wrong. A usable verdict,
 * which every fail is, is never asked for again. `ask` throws if there was no reply.
 */
export async function askUntilUsable(
  criteria: readonly Criterion[],
  signal: AbortSignal,
  ask: (open: readonly Criterion[], problems: string[], caught: Set<string>) => Promise<Checked[]>,
): Promise<ReviewItem[]> {
  const latest = new Map<string, Checked>();
  const caught = new Set<string>();
  const record = (checked: Checked) => latest.set(checked.item.criterionId, checked);
  for (let repeats = 0, open = criteria; repeats <= MAX_REPEATS && open.length > 0; repeats++) {
    const problems = [...new Set(open.flatMap(({ id }) => latest.get(id)?.problem ?? []))];
    try {
      (await ask(open, problems, caught)).forEach(record);
    } catch (thrown) {
      const failure = failureOf(thrown);
      if (signal.aborted || (repeats === 0 && failure.code !== "cut-off")) throw thrown;
      for (const { id } of open) record(afterFailure(id, latest.get(id)?.item, failure));
    }
    open = open.filter(({ id }) => latest.get(id)?.problem !== undefined);
  }
  // A retry of the step would forget the invented quote, and take a pass with none.
  return [...latest.values()].map(({ item }) =>
    item.status === "error" && caught.has(item.criterionId)
      ? { ...item, retry: { ...item.retry, retryable: false } }
      : item,
  );
}

function afterFailure(criterionId: string, earlier: ReviewItem | undefined, failure: Failure): Checked {
  if (failure.code === "cut-off") return { item: errorItem(criterionId, failure), problem: TOO_LONG };
  const message = `${earlier?.evidence}\nAsking again failed: ${failure.message}`;
  return { item: errorItem(criterionId, { ...failure, ...earlier?.retry, message }) };
}
