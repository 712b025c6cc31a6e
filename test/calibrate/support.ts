import type { Evaluator } from "harness-kit";

export const criteria = [{ id: "ok", description: "It is right." }];

/** Says what the output tells it to: `says` is a status, or one for each repeat. */
export function parrot(): Evaluator<{ n: number; says: string | string[] }> {
  const seen = new Map();
  return {
    evaluate: async ({ output: { n, says }, criteria }) => {
      const repeat = seen.get(n) ?? 0;
      seen.set(n, repeat + 1);
      const status = typeof says === "string" ? says : says[repeat];
      if (status === "throw") throw new Error("The judge is down.");
      return criteria.map(({ id }) => ({ criterionId: id, status, evidence: `Said ${status}.` }));
    },
  };
}

/** Cases from rows of [how many, label, what the judge says]. */
export function casesOf(...rows) {
  return rows
    .flatMap(([count, label, says]) => Array.from({ length: count }, () => ({ label, says })))
    .map(({ label, says }, n) => ({ output: { n, says }, expected: { ok: label } }));
}
