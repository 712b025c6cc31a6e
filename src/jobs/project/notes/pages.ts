import type { SprintState } from "../../../core/journal/state.js";
import { plural, shortLine } from "../../../core/text.js";
import { block, bullets, code, inline, page, section } from "../../../stores/directory/views/markdown.js";
import type { Feature } from "../types.js";

/** What the task files say of a sprint. */
export interface TaskView {
  feature: Feature;
  startedAt: string;
  status: string;
  /** Only a verdict ticks the feature's steps. */
  passed: boolean;
  sprint: SprintState;
  checkpointAt?: string;
}

const ticked = (lines: string[], isDone: boolean): string[] =>
  lines.map((line) => `[${isDone ? "x" : " "}] ${inline(line)}`);

function findings({ last, earlierReview }: SprintState): string {
  const items = (last?.review ?? earlierReview)?.items ?? [];
  const lines = items
    .filter(({ status }) => status !== "pass")
    .map(
      ({ criterionId, status, evidence }) =>
        `${code(criterionId)} (${status}): ${inline(shortLine(evidence ?? "no evidence"))}`,
    );
  return section("Last review", bullets(lines));
}

export function taskPage(heading: string, view: TaskView): string {
  const { feature, sprint, passed } = view;
  const { completed, remaining, decisions, artifacts, nextStep } = sprint.handoff;
  return page(
    `# ${heading}`,
    bullets([
      `Feature: ${code(feature.id)}`,
      `Status: ${inline(view.status)}`,
      `Started: ${view.startedAt}`,
      `Finished so far: ${plural(sprint.attempts, "attempt")}`,
    ]),
    section("Goal", block(feature.description)),
    section("Steps", bullets(ticked(feature.steps.length > 0 ? feature.steps : [feature.description], passed))),
    section(
      "Last checkpoint",
      view.checkpointAt ?? "None yet.",
      bullets([...ticked(completed, true), ...ticked(passed || !view.checkpointAt ? [] : remaining, false)]),
      nextStep ? block(nextStep, "Next step") : "",
    ),
    section("Decisions", bullets(decisions.map(({ decision, reason }) => `${inline(decision)} (${inline(reason)})`))),
    section("Artifacts", bullets(artifacts.map(({ path }) => code(path)))),
    findings(sprint),
  );
}

export function progressEntry(headline: string, details: readonly string[]): string {
  const lines = [
    `${new Date().toISOString()} ${shortLine(headline)}`,
    ...details.map((line) => `  ${shortLine(line)}`),
  ];
  return `\n${lines.join("\n")}\n`;
}
