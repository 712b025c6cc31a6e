import type { EventOf, SprintEvent } from "../../core/journal/events.js";
import { clip } from "../../core/text.js";
import type { LoggedEvent, SprintView } from "../sprint-view.js";
import {
  answerInWords,
  count,
  explain,
  keptInWords,
  outputText,
  ROLES,
  sentence,
  undoInWords,
  withdrawalInWords,
} from "../words.js";
import { type Budget, type Content, firstOf, type Html, html, leftOut, prose, when } from "./html.js";

const MAX_HANDOFF_LINES = 30;
const MAX_VERSION_LENGTH = 10_000;

type Entry = [label: string, tone: string, text: string, details?: Content];

function handoffOf({ handoff, changed }: EventOf<"context-reset">): Content {
  const lists = {
    Done: handoff.completed,
    Decided: handoff.decisions.map(({ decision, reason }) => `${decision} (${reason})`),
    Changed: changed,
    Artifacts: handoff.artifacts.map(({ path, note }) => (note ? `${path}: ${note}` : path)),
    Pending: handoff.remaining,
    "Next step": handoff.nextStep ? [handoff.nextStep] : [],
  };
  const parts = Object.entries(lists).map(([label, list]) => {
    const [shown, more] = firstOf(list, MAX_HANDOFF_LINES, "lines");
    const items = shown.map((line) => html`<li>${prose(line, 500)}</li>`);
    return list.length > 0 && html`<p class="label">${label}</p><ul>${items}</ul>${more}`;
  });
  return html`<details><summary>Handoff</summary>${parts}</details>`;
}

function versionOf({ output, snapshot }: EventOf<"answered">): Content {
  const version = output !== undefined && clip(outputText(output), MAX_VERSION_LENGTH);
  return html`${snapshot !== undefined && html`<p>They edited the files.</p>`}
    ${version !== false && html`<details open><summary>Their version</summary><pre>${version}</pre></details>`}`;
}

function entryOf(event: LoggedEvent): Entry | undefined {
  switch (event.type) {
    case "note":
      return ["note", "idle", event.text];
    case "contract-message":
      return ["negotiation", "idle", `${event.message.from}: ${event.message.text}`];
    case "step-failed":
      return [event.willRetry ? "retry" : "error", "warn", `The ${ROLES[event.step]}: ${event.error.message}`];
    case "step-interrupted":
      return ["interrupted", "warn", `The ${event.step} was stopped before it finished.`];
    case "taken-over":
      return ["takeover", "warn", "Another host took the sprint over."];
    case "review-withdrawn":
      return ["withdrawn", "warn", withdrawalInWords(event)];
    case "files-set-aside":
      if (event.reason === "found" && !event.path) return undefined;
      return ["files", "warn", `${keptInWords(event)}. They are kept in ${event.path ?? event.snapshot}.`];
    case "guided":
      return ["guidance", "info", `${event.by ?? "A person"}: ${event.note}`];
    case "sprint-ended":
      return event.reason && [event.status, event.status === "failed" ? "bad" : "warn", sentence(explain(event))];
    case "answered":
      return ["decision", "info", answerInWords(event), versionOf(event)];
    case "answer-undone":
      return ["undone", "info", undoInWords(event)];
    case "context-reset":
      return ["context reset", "info", event.reason, handoffOf(event)];
    default:
      return undefined;
  }
}

export const isLogged = (event: SprintEvent): boolean => entryOf(event) !== undefined;

/** Notes, retries, resets and decisions. A decision is shown even if the page has no room left. */
export function eventLog({ log, unlogged }: SprintView, budget: Budget): Content {
  const items = log.flatMap((event): Html[] => {
    const entry = entryOf(event);
    if (!entry || (budget.textCharacters <= 0 && !event.type.startsWith("answer"))) return [];
    const [label, tone, text, details] = entry;
    const attempt = "attempt" in event && !!event.attempt && `attempt ${event.attempt} · `;
    const item = html`<li><span class="badge ${tone}">${label}</span>
      <span class="quiet">${attempt}${when(event.time)}</span><p>${prose(text)}</p>${details}</li>`;
    budget.textCharacters -= item.markup.length;
    return [item];
  });
  const missing = unlogged + log.length - items.length;
  return [
    items.length > 0 && html`<ol class="card log">${items}</ol>`,
    missing > 0 && leftOut(`${count(missing)} more entries left out; events.jsonl has them all.`),
  ];
}
