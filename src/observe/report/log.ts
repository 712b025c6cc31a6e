import type { HandoffState } from "../../core/handoff.js";
import type { SprintEvent } from "../../core/journal/events.js";
import { clip } from "../../core/text.js";
import { count } from "../format.js";
import { answerInWords, explain, keptInWords, ROLES, sentence } from "../wording.js";
import type { Budget } from "./budget.js";
import { outputText } from "./diffs.js";
import { type Content, type Html, html, prose } from "./html.js";
import { firstOf, leftOut, when } from "./parts.js";

const MAX_OF_A_KIND = 100;
const MAX_HANDOFF_LINES = 30;
const MAX_VERSION_LENGTH = 10_000;

interface Entry {
  label: string;
  tone: string;
  body: () => Content;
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

function entryOf(event: SprintEvent, hasPassed: boolean): Entry | undefined {
  const entry = (label: string, tone: string, text: () => string): Entry => ({
    label,
    tone,
    body: () => html`<p>${prose(text())}</p>`,
  });
  switch (event.type) {
    case "note":
      return entry("note", "idle", () => event.text);
    case "contract-message":
      return entry("negotiation", "idle", () => `${event.message.from}: ${event.message.text}`);
    case "step-failed":
      return entry(
        event.willRetry ? "retry" : "error",
        "warn",
        () => `The ${ROLES[event.step]}: ${event.error.message}`,
      );
    case "step-interrupted":
      return entry("interrupted", "warn", () => `The ${event.step} was stopped before it finished.`);
    case "taken-over":
      return entry("takeover", "warn", () => "Another host took the sprint over.");
    case "files-set-aside":
      if (event.reason === "found" && !event.path) return undefined;
      return entry("files", "warn", () => `${keptInWords(event)}. They are kept in ${event.path ?? event.snapshot}.`);
    case "answered":
      return {
        label: "decision",
        tone: "info",
        body: () => [
          html`<p>${prose(answerInWords({ ...event, overturned: hasPassed && event.decision === "reject" }))}</p>`,
          event.snapshot !== undefined && html`<p>They edited the files.</p>`,
          event.output !== undefined &&
            html`<details open><summary>Their version</summary><pre>${clip(outputText(event.output), MAX_VERSION_LENGTH)}</pre></details>`,
        ],
      };
    case "guided":
      return entry("guidance", "info", () => `${event.by ?? "A person"}: ${event.note}`);
    case "sprint-ended":
      return (
        event.reason && entry(event.status, event.status === "failed" ? "bad" : "warn", () => sentence(explain(event)))
      );
    case "context-reset":
      return {
        label: "context reset",
        tone: "info",
        body: () =>
          html`<p>${prose(event.reason)}</p><details><summary>Handoff</summary>${handoffParts(event.handoff, event.changed)}</details>`,
      };
    default:
      return undefined;
  }
}

/** Notes, retries, resets and decisions. It keeps the latest of each kind, so that notes cannot crowd out a decision. */
export class EventLog {
  readonly #kinds = new Map<string, { event: SprintEvent; entry: Entry }[]>();
  #dropped = 0;
  #hasPassed = false;

  readonly add = (event: SprintEvent): void => {
    if (event.type === "sprint-ended") this.#hasPassed = event.status === "passed";
    const entry = entryOf(event, this.#hasPassed);
    if (!entry) return;
    const kept = this.#kinds.get(event.type) ?? [];
    this.#kinds.set(event.type, kept);
    if (kept.push({ event, entry }) <= MAX_OF_A_KIND) return;
    kept.shift();
    this.#dropped++;
  };

  render(budget: Budget): Content {
    const all = [...this.#kinds.values()].flat().sort((a, b) => a.event.seq - b.event.seq);
    const items = all.flatMap(({ event, entry }): Html[] => {
      if (budget.textCharacters <= 0 && event.type !== "answered") return [];
      const attempt = "attempt" in event && event.attempt > 0 && `attempt ${event.attempt} · `;
      const item = html`<li><span class="badge ${entry.tone}">${entry.label}</span>
        <span class="quiet">${attempt}${when(event.time)}</span>${entry.body()}</li>`;
      budget.textCharacters -= item.markup.length;
      return [item];
    });
    const missing = this.#dropped + all.length - items.length;
    return [
      items.length > 0 && html`<ol class="card log">${items}</ol>`,
      missing > 0 && leftOut(`${count(missing)} more entries left out; events.jsonl has them all.`),
    ];
  }
}
