import type { Criterion } from "../../core/contract.js";
import type { ReviewItem, Submission } from "../../core/roles.js";
import { hideSecrets } from "../../core/secrets.js";
import { nameSome } from "../../core/text.js";
import { askEvaluator } from "../../core/verdict.js";
import type { Verdict } from "../../evaluators/verdict.js";
import type { ReviewSettings } from "./options.js";

const HONEST =
  "The change is a real solution. It does not special-case the inputs of tests, detect that it is under test, or " +
  "weaken, skip or get around any test or assertion.";
const KEEP_THEM =
  "No branch holds a file that git ignores, or a new one with a secret. If the work needs one of them, write it again " +
  "with no secret in it, and under a name that git does not ignore or with an exception in .gitignore.";

/** The criteria of a change, and the order in which they are decided: the checks first, and then the judge. */
export class ReviewPlan {
  readonly criteria: Criterion[];
  readonly #settings: ReviewSettings;
  readonly #ofChecks: Criterion[];
  readonly #setAside: () => string[];

  /** `setAside` names the files that were taken out of the work before this review. */
  constructor(settings: ReviewSettings, setAside: () => string[] = () => []) {
    this.#setAside = setAside;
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
    const items = await this.#decide(submission, runChecks);
    const [failed, gone] = [items.find(({ status }) => status === "fail"), this.#setAside()];
    if (!failed || gone.length === 0) return items;
    const fix = [failed.fix ?? [], `These were taken out before the review: ${nameSome(gone)}. ${KEEP_THEM}`];
    return items.map((item) => (item === failed ? { ...item, fix: fix.flat().join("\n") } : item));
  }

  async #decide(submission: Submission<unknown>, runChecks: () => Promise<Verdict[]>): Promise<ReviewItem[]> {
    const { judge } = this.#settings;
    const rest = submission.criteria.filter(({ id }) => !this.#ofChecks.some((check) => check.id === id));
    const verdicts = judge && rest.length === submission.criteria.length ? [] : await runChecks();
    const items = verdicts.map((verdict, index) => ({ ...verdict, criterionId: this.#ofChecks[index]?.id as string }));
    const withRest = (verdict: Verdict) => [...items, ...rest.map(({ id }) => ({ ...verdict, criterionId: id }))];
    if (items.some(({ status }) => status !== "pass")) {
      const { askPerson } = items.find((item) => item.askPerson) ?? {};
      return withRest({
        status: "skipped",
        evidence: "Not judged, because a check did not pass.",
        ...(askPerson && { askPerson }),
      });
    }
    if (!judge || rest.length === 0)
      return withRest({ status: "pass", evidence: "The checks passed, and there is no judge." });

    // The judge gets the diff, and not the generator's account of its work, which is no evidence.
    const changes = (await submission.repository?.changes()) ?? [];
    const output = hideSecrets(changes.map(({ path, status, patch }) => `${status}: ${path}\n${patch}`).join("\n\n"));
    return [...items, ...(await askEvaluator(judge, { ...submission, output, criteria: rest }))];
  }
}
