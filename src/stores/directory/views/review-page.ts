import { type Criterion, isRequired } from "../../../core/contract.js";
import { describeUndone } from "../../../core/loop/changed-files.js";
import type { Review, ReviewItem } from "../../../core/roles.js";
import { unsettledItems } from "../../../core/verdict.js";
import { evidencePath } from "../../../system/files/work-dir.js";
import { block, bullets, code, inline, page, section } from "./markdown.js";

interface Row {
  criterion: Criterion;
  item: ReviewItem;
  /** Its status in the attempt before. */
  before?: ReviewItem["status"];
}

function remarksOn({ criterion, item, before }: Row): string {
  const remarks = [
    !isRequired(criterion) && "optional",
    item.score !== undefined &&
      `score ${Number(item.score.toFixed(4))}${criterion.minScore === undefined ? "" : `, needs ${criterion.minScore}`}`,
    before === "pass" && item.status === "fail" && "passed last time",
    before === "fail" && item.status === "pass" && "fixed",
  ].filter(Boolean);
  return remarks.length > 0 ? ` (${remarks.join("; ")})` : "";
}

/** Every review repeats them, and escaping them is most of the work of a page. */
const escaped = new WeakMap<Criterion, [id: string, description: string]>();

function title(row: Row): string {
  const { criterion } = row;
  const [id, description] = escaped.get(criterion) ?? [code(criterion.id), inline(criterion.description)];
  escaped.set(criterion, [id, description]);
  return `${id}${remarksOn(row)}: ${description}`;
}

function links({ attachments = [] }: ReviewItem, attempt: number): string[] {
  return attachments.map((name) => {
    const url = Buffer.from(name)
      .toString()
      .split("/")
      .map(encodeURIComponent)
      .join("/")
      .replace(/\(/g, "%28")
      .replace(/\)/g, "%29");
    const label = inline(name.replace(/[[\]]/g, " "));
    return `${/\.(png|jpe?g|gif|webp)$/i.test(name) ? "!" : ""}[${label}](${evidencePath(attempt)}/${url})`;
  });
}

function inFull(row: Row, attempt: number): string {
  const { evidence, fix, status } = row.item;
  const found = evidence && block(evidence, status === "error" ? "Why" : "Found");
  return [`### ${title(row)}`, found, fix && block(fix, "Fix"), ...links(row.item, attempt)]
    .filter(Boolean)
    .join("\n\n");
}

function inBrief(row: Row, attempt: number): string {
  const details = [inline(row.item.evidence ?? ""), ...links(row.item, attempt)].filter(Boolean);
  return [title(row), ...details.map((detail) => `  - ${detail}`)].join("\n");
}

/** review-NN.md: the verdict, then what to fix, then the rest. */
export function reviewPage(criteria: Criterion[], review: Review, earlier: Review | undefined): string {
  const { attempt, items } = review;
  const rows = criteria.map((criterion, index): Row => {
    return { criterion, item: items[index] as ReviewItem, before: earlier?.items[index]?.status };
  });
  const required = rows.filter(({ criterion }) => isRequired(criterion));
  const optional = rows.filter(({ criterion }) => !isRequired(criterion));
  const having = (status: ReviewItem["status"], among = [...required, ...optional]) =>
    among.filter(({ item }) => item.status === status);
  const count = (among: Row[]) => `${having("pass", among).length} of ${among.length}`;
  const full = (among: Row[]) => among.map((row) => inFull(row, attempt));
  const brief = (among: Row[]) => bullets(among.map((row) => inBrief(row, attempt)));

  const verdict = review.passed
    ? "passed"
    : unsettledItems(criteria, items).length > 0
      ? "could not be judged"
      : "failed";
  return page(
    `# Attempt ${attempt}: ${verdict}`,
    `Required criteria met: ${count(required)}.${optional.length > 0 ? ` Optional: ${count(optional)}.` : ""}`,
    review.unchangedFrom ? `Nothing had changed since attempt ${review.unchangedFrom}, so its review stands.` : "",
    review.undone ? inline(describeUndone(review.undone)) : "",
    section("What to fix", ...full(having("fail", required))),
    section("Could not be judged", ...full(having("error"))),
    section("Could be better", ...full(having("fail", optional))),
    section("Not checked", brief(having("skipped"))),
    section("What is right", brief(having("pass"))),
  );
}
