import { isRequired, type SprintContract, weightOf } from "../../../core/contract.js";
import type { EventOf } from "../../../core/journal/events.js";
import type { ContractMessage } from "../../../core/roles.js";
import { block, bullets, code, inline, page, section } from "./markdown.js";

export function taskPage({ objective, criteria, constraints = [] }: SprintContract): string {
  const lines = criteria.map((criterion) => {
    const remarks = [
      !isRequired(criterion) && "optional",
      criterion.minScore !== undefined && `score ${criterion.minScore} or more`,
      weightOf(criterion) !== 1 && `weight ${criterion.weight}`,
    ];
    const remark = remarks.filter(Boolean).join("; ");
    return `${code(criterion.id)}: ${inline(criterion.description)}${remark && ` (${remark})`}`;
  });
  return page(
    "# Task",
    section("Objective", block(objective)),
    section("Criteria", bullets(lines)),
    section("Constraints", bullets(constraints.map(inline))),
  );
}

export function planPage(plan: string | undefined): string {
  return page("# Plan", plan ? block(plan) : "The generator has given no plan.");
}

export function negotiationPage(exchange: ContractMessage[]): string {
  return page(
    "# Negotiation",
    ...exchange.map(({ from, text }, index) => section(`${index + 1}. ${inline(from)}`, block(text))),
  );
}

export function resetPage(
  { time, attempt, reason, changed, handoff }: EventOf<"context-reset">,
  number: number,
): string {
  const listed = (heading: string, lines: string[]) => section(heading, bullets(lines) || "Nothing.");
  return page(
    `# Context reset ${number}`,
    `${time}, during attempt ${attempt}: ${inline(reason)}`,
    listed("Done", handoff.completed.map(inline)),
    listed(
      "Decided",
      handoff.decisions.map(({ decision, reason: why }) => `${inline(decision)} (${inline(why)})`),
    ),
    listed("Changed", changed.map(code)),
    listed("Pending", handoff.remaining.map(inline)),
    section("Next step", block(handoff.nextStep ?? "")),
  );
}
