import type { HandoffState } from "../../core/handoff.js";
import type { SprintEvent } from "../../core/journal/events.js";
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

interface Entry {
  label: string;
  tone: string;
  body: Content;
}

function handoffParts(handoff: HandoffState, changed: string[]): Content {
  const lists = {
    Done: handoff.completed,
    Decided: handoff.decisions.map(({ decision, reason }) => `${decision} (${reason})`),
    Changed: changed,
    Artifacts: handoff.artifacts.map(({ path, note }) => (note ? `${path}: ${note}` : path)),
    Pending: handoff.remaining,
    "Next step": handoff.nextStep ? [handoff.nextStep] : [],
  };
  return Object.entries(lists).map(([label, list]) => {
    const [shown, more] = firstOf(list, MAX_HANDOFF_LINES, "lines");
    const items = shown.map((line) => html`<li>${prose(line, 500)}</li>`);
    return list.length > 0 && html`<p class="label">${label}</p><ul>${items}</ul>${more}`;
  });
}

const plainEntry = (label: string, tone: string, text: string): Entry => ({
  label,
  tone,
  body: html`<p>${prose(text)}</p>`,
});

function entryOf(event: LoggedEvent): Entry | undefined {
  switch (event.type) {
    case "note":
      return plainEntry("note", "idle", event.text);
    case "contract-message":
      return plainEntry("negotiation", "idle", `${event.message.from}: ${event.message.text}`);
    case "step-failed":
      return plainEntry(
        event.willRetry ? "retry" : "error",
        "warn",
        `The ${ROLES[event.step]}: ${event.error.message}`,
      );
    case "step-interrupted":
      return plainEntry("interrupted", "warn", `The ${event.step} was stopped before it finished.`);
    case "taken-over":
      return plainEntry("takeover", "warn", "Another host took the sprint over.");
    case "review-withdrawn":
      return plainEntry("withdrawn", "warn", withdrawalInWords(event));
    case "files-set-aside":
      if (event.reason === "found" && !event.path) return undefined;
      return plainEntry("files", "warn", `${keptInWords(event)}. They are kept in ${event.path ?? event.snapshot}.`);
    case "guided":
      return plainEntry("guidance", "info", `${event.by ?? "A person"}: ${event.note}`);
    case "sprint-ended":
      return (
        event.reason && plainEntry(event.status, event.status === "failed" ? "bad" : "warn", sentence(explain(event)))
      );
    case "answered": {
      const version = event.output !== undefined && clip(outputText(event.output), MAX_VERSION_LENGTH);
      const body = html`<p>${prose(answerInWords(event))}</p>${event.snapshot !== undefined && html`<p>They edited the files.</p>`}
        ${version !== false && html`<details open><summary>Their version</summary><pre>${version}</pre></details>`}`;
      return { label: "decision", tone: "info", body };
    }
    case "answer-undone":
      return plainEntry("undone", "info", undoInWords(event));
    case "context-reset": {
      const body = html`<p>${prose(event.reason)}</p><details><summary>Handoff</summary>${handoffParts(event.handoff, event.changed)}</details>`;
      return { label: "context reset", tone: "info", body };
    }
    default:
      return undefined;
  }
}

/** Notes are told by their type alone, since there can be too many to make an entry for each. */
export const isLogged = (event: SprintEvent): boolean => event.type === "note" || entryOf(event) !== undefined;

/** Notes, retries, resets and decisions. A decision is shown even if the page has no room left. */
export function eventLog({ log, unlogged }: SprintView, budget: Budget): Content {
  const items = log.flatMap((event): Html[] => {
    const entry = entryOf(event);
    if (!entry || (budget.textCharacters <= 0 && !event.type.startsWith("answer"))) return [];
    const attempt = "attempt" in event && !!event.attempt && `attempt ${event.attempt} · `;
    const item = html`<li><span class="badge ${entry.tone}">${entry.label}</span>
      <span class="quiet">${attempt}${when(event.time)}</span>${entry.body}</li>`;
    budget.textCharacters -= item.markup.length;
    return [item];
  });
  const missing = unlogged + log.length - items.length;
  return [
    items.length > 0 && html`<ol class="card log">${items}</ol>`,
    missing > 0 && leftOut(`${count(missing)} more entries left out; events.jsonl has them all.`),
  ];
}
