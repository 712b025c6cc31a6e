import { type Criterion, isRequired } from "../../core/contract.js";
import type { ReviewItem } from "../../core/roles.js";
import { oneLine } from "../format.js";
import type { AttemptHistory } from "../history.js";
import { type Content, type Html, html } from "./html.js";
import { anchorOf, firstOf, toneOf } from "./parts.js";

const MAX_ROWS = 200;
const MARKS = { pass: "✓", fail: "✗", error: "!", skipped: "–", regressed: "▼" };

/** The positions of the criteria to show. Where there are too many, those that ever did not pass come first. */
export function chooseRows(criteria: Criterion[], attempts: Pick<AttemptHistory, "review">[]): [number[], Content] {
  const hasFault = (index: number) => attempts.some(({ review }) => review && review.items[index]?.status !== "pass");
  const all = criteria.map((_, index) => index);
  const byNeed = [...all.filter(hasFault), ...all.filter((index) => !hasFault(index))];
  const [rows, more] = firstOf(byNeed, MAX_ROWS, "criteria");
  return [rows.sort((a, b) => a - b), more];
}

export function statusOf(
  { status, criterionId }: ReviewItem,
  attempt: Pick<AttemptHistory, "regressed">,
): keyof typeof MARKS {
  return attempt.regressed.includes(criterionId) ? "regressed" : status;
}

export function terms(criterion: Criterion): string {
  const { minScore, weight } = criterion;
  return [
    !isRequired(criterion) && "optional",
    minScore !== undefined && `needs ${minScore}`,
    weight !== undefined && `weight ${weight}`,
  ]
    .filter(Boolean)
    .join(", ");
}

/** `prefix` names the sprint, in a page that has several. */
export function attemptAnchor(prefix: string, attempt: number, criterionId?: string): string {
  return [prefix, `attempt-${attempt}`, criterionId && anchorOf(criterionId)].filter(Boolean).join("__");
}

function cell(attempt: AttemptHistory, index: number, anchor: string): Html {
  const item = attempt.review?.items[index];
  if (!item) return html`<td></td>`;
  const status = statusOf(item, attempt);
  const word = item.score === undefined || status === "regressed" ? status : item.score.toFixed(2);
  return html`<td><a class="cell ${toneOf(status)} ${status}" href="#${attemptAnchor(anchor, attempt.number, item.criterionId)}"
    aria-label="Attempt ${attempt.number}: ${status} ${word !== status && word}">${MARKS[status]}<span class="wide"> ${word}</span></a></td>`;
}

/** Criteria by attempt. Each cell links to its evidence. */
export function grid(
  criteria: Criterion[],
  attempts: AttemptHistory[],
  best: number | undefined,
  anchor: string,
): Content {
  const [rows, more] = chooseRows(criteria, attempts);
  const head = attempts.map(
    ({ number }) =>
      html`<th scope="col"><a href="#${attemptAnchor(anchor, number)}"><span class="wide">Attempt </span>${number}</a>${number === best && attempts.length > 1 && " ★"}</th>`,
  );
  const body = rows.map((index) => {
    const criterion = criteria[index] as Criterion;
    return html`<tr><th scope="row"><span dir="auto">${oneLine(criterion.description, 240)}</span>
      <code>${oneLine(criterion.id, 60)}</code> <span class="quiet">${terms(criterion)}</span></th>
      ${attempts.map((attempt) => cell(attempt, index, anchor))}</tr>`;
  });
  return html`<div class="card scroll" tabindex="0" role="group" aria-label="Criteria by attempt"><table class="grid">
    <thead><tr><th scope="col">Criterion</th>${head}</tr></thead><tbody>${body}</tbody></table></div>
    <p class="quiet">✓&nbsp;pass · ✗&nbsp;fail · ▼&nbsp;passed before, fails now · !&nbsp;not judged · –&nbsp;skipped · ★&nbsp;best attempt</p>${more}`;
}
