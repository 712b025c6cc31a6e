import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, StepError } from "../../core/errors.js";
import type { Model, ModelTool, TakeTurn, TurnMessage } from "../../core/model.js";
import type { Task } from "../../core/roles.js";
import { secretScrubber } from "../../core/secrets.js";
import { plural } from "../../core/text.js";
import { draftText } from "../../models/draft-text.js";
import { isTooLarge } from "../../models/failures.js";
import { bullets, paragraphs, section } from "../../models/fence.js";
import { fitAttachments } from "../../models/images.js";
import { isAttachment, type Material, renderMaterials } from "../../models/material.js";
import { openingMessage, say, toolLoop } from "../../models/tool-loop.js";
import { PRIVATE_FILE } from "../../system/files/work-dir.js";
import { progressSections, renderContract, renderSections, reviewImages } from "../task-prompt.js";
import type { AgentLogs } from "./logs.js";
import { Notes } from "./notes.js";
import type { AgentSettings } from "./options.js";
import { trackProgress } from "./progress.js";
import { CUT_OFF, EMPTY_REPLY, REMINDER, renderWithin, sendBack, systemPrompt } from "./prompt.js";

const HANDOFF_LENGTH = { least: 4000, most: 40_000 };
const MAX_EMPTY_REPLIES = 2;
const TURNS_BETWEEN_REMINDERS = 15;

/** The state of an attempt. It is kept after a throw, so that a retry continues in the same context. */
export class AttemptState {
  readonly stepId: string;
  readonly notes: Notes;
  readonly progressSinceLast: ReturnType<typeof trackProgress>;
  /** The current context's conversation, which is empty between contexts. */
  messages: TurnMessage[] = [];
  turns = 0;
  sendBacks = 0;
  idleContexts = 0;
  /** The files that earlier contexts of this attempt changed. Those contexts may have ended before any checkpoint. */
  readonly changedFiles = new Set<string>();
  /** As much of the guidance as this context has been given. */
  guidance?: string;

  constructor(task: Task<string>) {
    this.stepId = task.stepId;
    this.notes = new Notes(task);
    this.progressSinceLast = trackProgress(task.outputDir, task.handoff);
  }
}

interface Attempt extends AgentLogs {
  task: Task<string>;
  state: AttemptState;
  settings: AgentSettings;
  sources: readonly Material[];
  tools: readonly ModelTool[];
  model: Model;
  takeTurn: TakeTurn;
}

type ContextEnd = { output: string } | { reset: string };

const FULL: ContextEnd = { reset: "the model said that the context was full" };

/** Renders the one message of a fresh context from the handoff. No earlier message is carried over. */
async function openContext({ task, state, settings, sources, model, handoffDir, transcribe }: Attempt): Promise<void> {
  state.guidance = (await task.readGuidance?.()) ?? task.guidance;
  const sections = progressSections({ ...task, handoff: state.notes.handoff, guidance: state.guidance });
  sections.push(["Files that you have already changed", bullets([...state.changedFiles])]);
  // The handoff gets one character for each token allowed, so it fills about a quarter of the context at most.
  const room = settings.resetAfterTokens || HANDOFF_LENGTH.most;
  const whole = renderSections(sections);
  const shown = renderWithin(sections, Math.min(HANDOFF_LENGTH.most, Math.max(HANDOFF_LENGTH.least, room)));
  const file = join(handoffDir, "handoff.md");
  if (shown !== whole) await writeFile(file, secretScrubber()(whole), { mode: PRIVATE_FILE });
  const images = await reviewImages(task, model);
  const stable = paragraphs(section("Sources", renderMaterials("source", sources)), renderContract(task.contract));
  const changing = paragraphs(
    "# Your notes",
    shown,
    shown !== whole && `Parts were left out above. To see them, read or grep ${file}`,
    renderMaterials("screenshot", images),
  );
  const attachments = await fitAttachments([...sources.filter(isAttachment), ...images], true);
  state.messages.push(openingMessage(stable, `\n\n${changing}`, attachments));
  await transcribe({ type: "context", text: paragraphs(renderContract(task.contract), changing) });
}

/** The attempt still goes to review: its files may be good, and if not, the review says what is missing. */
function giveUp({ task }: Attempt, why: string): { output: string } {
  task.note(`The harness ended the attempt: ${why}.`);
  return { output: "The agent was stopped before it finished." };
}

/** Takes the attachments out of the last tools' results, and tells the model why. False if there were none. */
function withdrawAttachments(messages: readonly TurnMessage[], why: string): boolean {
  const last = messages.at(-1);
  const parts = last?.role === "user" ? last.content : [];
  const results = parts.filter((part) => part.type === "tool-result" && part.attachments.length > 0);
  const text = `Not shown, since this file or another from the same turn was refused, and may be damaged. ${why}`;
  for (const result of results) Object.assign(result, { text, attachments: [], isError: true });
  return results.length > 0;
}

/** The model's turns, streamed to a watcher. A file that the provider cannot read is a failed tool call, and no more. */
function turnsOf({ task: { onText }, model, takeTurn }: Attempt): TakeTurn {
  return async (request) => {
    const send = () => takeTurn({ ...request, ...(onText && { onText: draftText(onText, model).add }) });
    try {
      return await send();
    } catch (thrown) {
      const isBadFile = thrown instanceof StepError && thrown.code === "bad-attachment";
      if (isBadFile && withdrawAttachments(request.messages, messageOf(thrown))) return send();
      throw thrown;
    }
  };
}

async function workInContext(attempt: Attempt): Promise<ContextEnd> {
  const { task, state, settings, tools, model, transcribe } = attempt;
  const { messages, notes } = state;
  const { resetAfterTokens } = settings;
  const { signal, recordUsage, retryRequest } = task;
  const system = systemPrompt(settings.instructions);
  const { accepts } = model;
  const turns = toolLoop(turnsOf(attempt), { system, messages, tools, accepts, signal, recordUsage, retryRequest });
  let emptyReplies = 0;
  const tell = (text: string) => {
    say(messages, text);
    return transcribe({ type: "harness", text });
  };

  for (let sinceCheckpoint = 1; state.turns < settings.maxTurns; sinceCheckpoint++) {
    const guidance = await task.readGuidance?.();
    if (guidance !== undefined && guidance !== state.guidance) {
      const added = guidance.startsWith(state.guidance ?? "") ? guidance.slice(state.guidance?.length) : guidance;
      state.guidance = guidance;
      await tell(section("New guidance from the person in charge", added.trim()));
    }
    const { value: turn } = await turns.next().catch((thrown) => {
      // If the opening message alone is too large, a fresh context would be too.
      if (!isTooLarge(thrown) || messages.length === 1) throw thrown;
      return { value: undefined };
    });
    if (!turn) return FULL;
    state.turns++;
    await transcribe({ type: "turn", ...turn });
    if (turn.kind === "full") return FULL;
    if (turn.kind === "stuck") return giveUp(attempt, "many turns in a row had no tool call that worked");
    if (turn.kind === "cut-off") await tell(CUT_OFF);
    if (turn.kind === "stopped") {
      // A model that has said nothing at all has made no attempt, so this is left to the retry policy.
      const isMute = messages.length === 1;
      if (isMute && emptyReplies >= MAX_EMPTY_REPLIES) throw new StepError("The model's reply was empty.");
      if (!isMute && notes.ownRemaining.length > 0 && state.sendBacks < settings.maxSendBacks) {
        state.sendBacks++;
        await tell(sendBack(notes.ownRemaining));
      } else if (turn.text.trim() !== "") return { output: turn.text };
      else if (++emptyReplies > MAX_EMPTY_REPLIES) return giveUp(attempt, "its last replies were empty");
      else await tell(EMPTY_REPLY);
    }
    if (resetAfterTokens && turn.contextTokens > resetAfterTokens) {
      return { reset: `the context reached ${turn.contextTokens} tokens` };
    }
    if (turn.calls.some(({ name }) => name === "checkpoint")) sinceCheckpoint = 0;
    else if (turn.calls.length > 0 && sinceCheckpoint % TURNS_BETWEEN_REMINDERS === 0) await tell(REMINDER);
  }
  return giveUp(attempt, `it reached maxTurns (${settings.maxTurns})`);
}

/** Works through as many contexts as it takes, and resolves to the output. */
export async function runAttempt(attempt: Attempt): Promise<string> {
  const { task, state, settings } = attempt;
  for (;;) {
    if (state.messages.length === 0) await openContext(attempt);
    const end = await workInContext(attempt);
    if ("output" in end) return end.output;
    if (settings.resetAfterTokens === false) {
      const message =
        "The agent's one context is full. Run again to go on from its checkpoint, or set resetAfterTokens.";
      throw new StepError(message, { retryable: false, code: "input-too-large" });
    }
    const { changed, advanced } = await state.progressSinceLast(state.notes.handoff);
    state.idleContexts = advanced ? 0 : state.idleContexts + 1;
    if (state.idleContexts >= settings.maxIdleContexts) {
      return giveUp(attempt, `${plural(state.idleContexts, "context")} in a row made no progress`).output;
    }
    await task.recordReset?.({ reason: end.reset, changed });
    for (const path of changed) state.changedFiles.add(path);
    state.messages = [];
  }
}
