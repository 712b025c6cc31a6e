import { groupBy } from "../../core/lists.js";
import type { ReviewItem } from "../../core/roles.js";
import { cohensKappa, rateOf } from "./statistics.js";
import type { Agreement, Label } from "./types.js";

/** One label, and what each repeat said of it. */
export interface Judged {
  /** The case's place in `cases`. */
  index: number;
  criterionId: string;
  expected: Label;
  items: Pick<ReviewItem, "status" | "evidence" | "score">[];
}

export const isVerdict = ({ status }: Pick<ReviewItem, "status">): boolean => status === "pass" || status === "fail";

/** `labels` must not be empty. */
export function agreementOf(labels: Judged[]): Agreement {
  const byCase = [...groupBy(labels, ({ index }) => index).values()];
  const mistakesOn = (label: Label) =>
    rateOf(
      byCase.map((ofCase) =>
        ofCase
          .flatMap(({ expected, items }) => (expected === label ? items : []))
          .map((item) => (isVerdict(item) ? item.status !== label : undefined)),
      ),
    );
  const [falsePass, falseFail] = [mistakesOn("fail"), mistakesOn("pass")];

  // As a third category, an error would lower the agreement expected by chance, and so score above a wrong verdict.
  const pairs = labels.flatMap(({ expected, items }) =>
    items.map(({ status }): [boolean, boolean] => [
      expected === "pass",
      (status === expected) === (expected === "pass"),
    ]),
  );
  const kappa = cohensKappa(pairs);
  const repeated = labels.map(({ items }) => items.filter(isVerdict)).filter(({ length }) => length > 1);
  const flipped = repeated.filter((items) => items.some(({ status }) => status !== items[0]?.status));
  return {
    cases: byCase.length,
    verdicts: pairs.length,
    accuracy: pairs.filter(([label, verdict]) => label === verdict).length / pairs.length,
    kappa: kappa ?? 0,
    kappaDefined: kappa !== undefined,
    falsePass,
    falseFail,
    errorRate: (falsePass.unknown + falseFail.unknown) / pairs.length,
    flipRate: repeated.length === 0 ? null : flipped.length / repeated.length,
  };
}
