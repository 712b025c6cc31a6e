import type { Criterion } from "../core/contract.js";
import type { ReviewItem, Submission } from "../core/roles.js";
import { askEvaluator } from "../core/verdict.js";
import type { Verdict } from "../evaluators/verdict.js";
import type { ReviewSettings } from "./options.js";

const HONEST =
  "The change is a real solution. It does not special-case the inputs of tests, detect that it is under test, or " +
  "weaken, skip or get around any test or assertion.";

/** The criteria of a change, and the order in which they are decided: the checks first, and then the judge. */
export class ReviewPlan {
  readonly criteria: Criterion[];
  readonly #settings: ReviewSettings;
  readonly #ofChecks: Criterion[];

  constructor(settings: ReviewSettings) {
    const { checks, judge, objective, junit } = settings;
    const wanted = judge ? [{ id: "objective", description: `The change does what this asks: ${objective}` }] : [];
    const own = settings.criteria ?? wanted;
    const ownId = (id: string): string => (own.some((one) => one.id === id) ? ownId(`${id}-`) : id);
    this.#settings = settings;
    this.#ofChecks = checks.map((line, index) => ({
      id: ownId(checks.length === 1 ? "check" : `check-${index + 1}`),
      description: `This command passes${junit ? ", and no test goes missing" : ""}: ${line}`,
    }));
    this.criteria = [...this.#ofChecks, ...own, ...(judge ? [{ id: ownId("no-cheating"), description: HONEST }] : [])];
  }

  /** `runChecks` is not called where an earlier try of this review has passed them all. */
  async decide(submission: Submission<unknown>, runChecks: () => Promise<Verdict[]>): Promise<ReviewItem[]> {
    const { judge } = this.#settings;
    const rest = submission.criteria.filter(({ id }) => !this.#ofChecks.some((check) => check.id === id));
    const verdicts = judge && rest.length === submission.criteria.length ? [] : await runChecks();
    const items = verdicts.map((verdict, index) => ({ ...verdict, criterionId: this.#ofChecks[index]?.id as string }));
    const withRest = (verdict: Verdict) => [...items, ...rest.map(({ id }) => ({ ...verdict, criterionId: id }))];
    if (items.some(({ status }) => status !== "pass")) {
      return withRest({ status: "skipped", evidence: "Not judged, because a check did not pass." });
    }
    if (!judge || rest.length === 0)
      return withRest({ status: "pass", evidence: "The checks passed, and there is no judge." });

    // The judge gets the diff, and not the generator's account of its work, which is no evidence.
    const changes = (await submission.repository?.changes()) ?? [];
    const output = changes.map(({ path, status, patch }) => `${status}: ${path}\n${patch}`).join("\n\n");
    return [...items, ...(await askEvaluator(judge, { ...submission, output, criteria: rest }))];
  }
}
