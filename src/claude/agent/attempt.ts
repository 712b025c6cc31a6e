import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { StepError } from "../../core/errors.js";
import type { ModelTool } from "../../core/model.js";
import type { Task } from "../../core/roles.js";
import { secretScrubber } from "../../core/secrets.js";
import { plural } from "../../core/text.js";
import { PRIVATE_FILE } from "../../core/workdir/layout.js";
import { paragraphs, section } from "../../models/fence.js";
import { isAttachment, type Material, renderMaterials } from "../../models/material.js";
import { reviewImages } from "../../models/review-images.js";
import { progressSections, renderContract, renderSections } from "../../models/task-prompt.js";
import { type Message, openingMessage } from "../blocks.js";
import { type CallClaude, isTooLarge } from "../call.js";
import { ACCEPTS } from "../claude-model.js";
import { say, type Turn, toolLoop } from "../tool-loop.js";
import type { Notes } from "./notes.js";
import type { AgentSettings } from "./options.js";
import type { Progress } from "./progress.js";
import { CUT_OFF, REMINDER, renderWithin, sendBack, systemPrompt } from "./prompt.js";
import type { Transcribe } from "./transcript.js";

const HANDOFF_LENGTH = { least: 4000, most: 40_000 };
const TURNS_BETWEEN_REMINDERS = 15;

/** What an attempt has come to. It outlives a throw, so that a retry carries on in the same context. */
export interface AttemptState {
  notes: Notes;
  progress: Progress;
  /** Empty between contexts. */
  messages: Message[];
  turns: number;
  sendBacks: number;
  idleContexts: number;
}

export interface Attempt {
  task: Task<string>;
  state: AttemptState;
  settings: AgentSettings;
  sources: readonly Material[];
  tools: readonly ModelTool[];
  handoffDir: string;
  callClaude: CallClaude;
  transcribe: Transcribe;
}

type ContextEnd = { output: string } | { reset: string };

const FULL: ContextEnd = { reset: "the API said that the context was full" };

/** Renders the one message of a fresh context from the handoff. Nothing that was said before crosses. */
async function openContext({ task, state, settings, sources, handoffDir, transcribe }: Attempt): Promise<void> {
  const sections = progressSections({ ...task, handoff: state.notes.handoff });
  // A character for each token allowed, so the handoff fills about a quarter of the context at most.
  const room = settings.resetAfterTokens || HANDOFF_LENGTH.most;
  const whole = renderSections(sections);
  const shown = renderWithin(sections, Math.min(HANDOFF_LENGTH.most, Math.max(HANDOFF_LENGTH.least, room)));
  const file = join(handoffDir, "handoff.md");
  if (shown !== whole) await writeFile(file, secretScrubber()(whole), { mode: PRIVATE_FILE });
  const images = await reviewImages(task, { accepts: ACCEPTS });
  const stable = paragraphs(section("Sources", renderMaterials("source", sources)), renderContract(task.contract));
  const changing = paragraphs(
    "# Your notes",
    shown,
    shown !== whole && `Parts were left out above. To see them, read or grep ${file}`,
    renderMaterials("screenshot", images),
  );
  state.messages.push(openingMessage(stable, changing, [...sources.filter(isAttachment), ...images]));
  await transcribe({ type: "context", text: paragraphs(renderContract(task.contract), changing) });
}

/** The attempt still goes to review: its files may be good, and if not, the review says what is missing. */
function giveUp({ task }: Attempt, why: string): { output: string } {
  task.note(`The harness ended the attempt: ${why}.`);
  return { output: "The agent was stopped before it finished." };
}

async function nextTurn(turns: AsyncGenerator<Turn, never>, messages: readonly Message[]): Promise<Turn | undefined> {
  try {
    return (await turns.next()).value;
  } catch (thrown) {
    // If the opening message alone is too large, a fresh context would be too.
    if (isTooLarge(thrown) && messages.length > 1) return undefined;
    throw thrown;
  }
}

async function workInContext(attempt: Attempt): Promise<ContextEnd> {
  const { task, state, settings, tools, callClaude, transcribe } = attempt;
  const { messages, notes } = state;
  const { resetAfterTokens, compaction } = settings;
  const { signal, recordUsage } = task;
  const system = systemPrompt(settings.instructions);
  const turns = toolLoop(callClaude, { system, messages, tools, compaction, signal, recordUsage });
  const tell = (text: string) => {
    say(messages, text);
    return transcribe({ type: "harness", text });
  };

  for (let sinceCheckpoint = 1; state.turns < settings.maxTurns; sinceCheckpoint++) {
    const turn = await nextTurn(turns, messages);
    if (!turn) return FULL;
    state.turns++;
    await transcribe({ type: "turn", ...turn });
    if (turn.kind === "full") return FULL;
    if (turn.kind === "stuck") return giveUp(attempt, "many turns in a row had no tool call that worked");
    if (turn.kind === "cut-off") await tell(CUT_OFF);
    if (turn.kind === "stopped") {
      if (messages.length === 1) throw new StepError("Claude's reply was empty.");
      if (notes.ownRemaining.length === 0 || state.sendBacks >= settings.maxSendBacks) return { output: turn.text };
      state.sendBacks++;
      await tell(sendBack(notes.ownRemaining));
    }
    if (resetAfterTokens && turn.contextTokens > resetAfterTokens) {
      return { reset: `the context reached ${turn.contextTokens} tokens` };
    }
    if (turn.calls.some(({ name }) => name === "checkpoint")) sinceCheckpoint = 0;
    else if (turn.calls.length > 0 && sinceCheckpoint % TURNS_BETWEEN_REMINDERS === 0) await tell(REMINDER);
  }
  return giveUp(attempt, `it reached maxTurns (${settings.maxTurns})`);
}

/** Works through as many contexts as it takes. */
export async function runAttempt(attempt: Attempt): Promise<{ output: string }> {
  const { task, state, settings } = attempt;
  for (;;) {
    if (state.messages.length === 0) await openContext(attempt);
    const end = await workInContext(attempt);
    if ("output" in end) return end;
    if (settings.resetAfterTokens === false) {
      const message =
        "The agent's one context is full. Run again to go on from its checkpoint, or set resetAfterTokens.";
      throw new StepError(message, { retryable: false, code: "input-too-large" });
    }
    const { changed, advanced } = await state.progress.sinceLastAsked(state.notes.handoff);
    state.idleContexts = advanced ? 0 : state.idleContexts + 1;
    if (state.idleContexts >= settings.maxIdleContexts) {
      return giveUp(attempt, `${plural(state.idleContexts, "context")} in a row made no progress`);
    }
    await task.recordReset?.({ reason: end.reset, changed });
    state.messages = [];
  }
}
