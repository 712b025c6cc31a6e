import { isDeepStrictEqual } from "node:util";
import * as z from "zod";
import type { SprintContract } from "../contract.js";
import { StepError } from "../errors.js";
import { handoffUpdateSchema } from "../handoff.js";
import type { Ending } from "../journal/events.js";
import { notify, type Session } from "../journal/journal.js";
import { startOf } from "../journal/state.js";
import { copyData, throughJson } from "../json.js";
import type { Generated, Generator, Task } from "../roles.js";
import type { StoreMessage } from "../store.js";
import { clip } from "../text.js";
import { parseOptions, show } from "../validate.js";
import { type Run, withHooks } from "./run.js";
import { runStep } from "./step.js";
import { MAX_TEXT_LENGTH, type StepScope } from "./step-scope.js";

/** What `guideSprint` leaves for the sprint's owner. */
export interface GuidanceMessage extends StoreMessage {
  kind: "guidance";
  note: string;
  by?: string;
}

/** Journals the notes that are waiting. One is removed only once it is durable, and its id keeps it from counting twice. */
export async function takeGuidance(session: Session): Promise<void> {
  for (const message of await session.log.messages()) {
    if (message.kind !== "guidance" || !session.isOpen) continue;
    const { id, note, by } = message as GuidanceMessage;
    if (session.state.noteIds.includes(id)) await session.log.sync();
    else await session.commit({ type: "guided", noteId: id, note, by });
    await session.log.removeMessage(id);
  }
}

const resetSchema = z.strictObject({ reason: z.string(), changed: z.array(z.string()).default([]) });

function textListener({ settings }: Run, scope: StepScope, attempt: number): Task<unknown>["onText"] {
  let isFirst = true;
  return (text, { restart = false } = {}) => {
    if (scope.isOver || (text === "" && (isFirst || !restart))) return;
    notify(settings.onText, { type: "text", attempt, text: String(text), restart: restart || isFirst });
    isFirst = false;
  };
}

function taskFor(run: Run, scope: StepScope, attempt: number, resumed: boolean): Task<unknown> {
  const { session } = run;
  const { contract, handoff, guidance, sprintId, best, reviewsSinceBest, startFrom, cutOffs } = session.state;
  const last = startOf(session.state);
  const hasBestOutput = reviewsSinceBest > 0 && !startFrom && isDeepStrictEqual(last?.output, best?.output);
  return {
    contract: copyData(contract as SprintContract),
    ...(run.settings.sources && { sources: copyData(run.settings.sources) }),
    attempt,
    handoff: copyData(handoff),
    ...(last?.review && {
      previous: copyData({
        output: last.output,
        review: last.review,
        ...(last.draft !== undefined && { draft: last.draft }),
      }),
      attemptsWithoutGain: reviewsSinceBest,
      ...((hasBestOutput || last.review.unchangedFrom !== undefined) && { isRepeating: true }),
      evidenceDir: run.evidence?.pathOf(last.number),
    }),
    ...(cutOffs > 0 && { cutOffs }),
    ...(guidance !== undefined && { guidance }),
    readGuidance: async () => {
      if (!scope.isOver) await takeGuidance(session);
      return session.state.guidance;
    },
    ...(run.settings.onText && { onText: textListener(run, scope, attempt) }),
    resumed,
    outputDir: run.files.outputDir,
    logDir: run.logDir,
    redact: run.redact,
    processDir: run.processDir,
    stepId: `${sprintId}-${attempt}`,
    signal: scope.signal,
    recordUsage: scope.recordUsage,
    retryRequest: scope.retryRequest,
    note: (text) =>
      scope.append(() => ({ type: "note", attempt, text: clip(run.redact(String(text)), MAX_TEXT_LENGTH) })),
    checkpoint: (update) =>
      scope.commit(() => {
        const valid = throughJson("update", parseOptions("checkpoint", handoffUpdateSchema, update));
        return { type: "checkpoint", attempt, update: copyData(valid, run.scrub) };
      }),
    recordReset: (reset) =>
      scope.commit(() => {
        const { reason, changed } = copyData(parseOptions("recordReset", resetSchema, reset), run.redact);
        return { type: "context-reset", attempt, reason, changed, handoff: session.state.handoff };
      }),
  };
}

function checked(result: unknown): Generated<unknown> {
  const invalid = (message: string) => new StepError(message, { retryable: false, code: "invalid-output" });
  if (typeof result !== "object" || result === null) {
    throw invalid(`The generator's result is ${show(result)}; return { output }.`);
  }
  const { output, draft, plan, cannotDo, restored } = result as Record<string, unknown>;
  const text = (name: string, value: unknown): string | undefined => {
    if (value === undefined || value === null || typeof value === "string") return value ?? undefined;
    throw invalid(`${name} is ${show(value)}; use a string.`);
  };
  const words = { plan: text("plan", plan), cannotDo: text("cannotDo", cannotDo) };
  return {
    output: throughJson("output", output),
    ...(draft !== undefined && { draft: throughJson("draft", draft) }),
    ...words,
    ...(Array.isArray(restored) && { restored: restored.map(String) }),
  };
}

/** If the files cannot be saved, the output is journalled alone, so that it is not paid for twice. */
export async function generate(run: Run): Promise<Ending | undefined> {
  const { session, files, settings } = run;
  const attempt = session.state.attempts + 1;
  const generator = withHooks(
    settings.hooks?.map((one) => one.generation),
    (task) => (settings.generator as Generator<unknown>).generate(task),
  );
  let returned = session.state.unsavedOutput;
  if (!returned && settings.work) {
    await files.prepareGeneration();
    await settings.work.writeFiles?.(files.outputDir);
    returned = { output: settings.work.output };
  }

  const tryOnce = async (scope: StepScope): Promise<void> => {
    const resumed = session.state.generating;
    await files.prepareGeneration();
    await takeGuidance(session);
    session.append({ type: "generation-started", attempt });
    const task = taskFor(run, scope, attempt, resumed);
    await scope.call(async () => {
      const { plan, cannotDo = session.state.handoff.cannotDo, ...rest } = checked(await generator(task));
      const written = (text: string | undefined) => text && clip(run.redact(text), MAX_TEXT_LENGTH);
      // Where the files are the work, the output is only an account of it, and may repeat a secret.
      const account = settings.isWorkInFiles && { output: copyData(rest.output, run.redact) };
      returned = { ...rest, ...account, plan: written(plan), ...(cannotDo?.trim() && { cannotDo: written(cannotDo) }) };
    });
  };

  let snapshot: string;
  try {
    const ending = returned ? undefined : await runStep(run, "generation", attempt, tryOnce);
    if (!returned) return ending;
    if (returned.editedBy !== undefined) await files.prepareEdit();
    snapshot = await files.snapshot();
  } catch (error) {
    if (returned && !session.state.unsavedOutput)
      await session.commit({ type: "generation-held", attempt, ...returned });
    throw error;
  }
  await session.commit({ type: "generation-finished", attempt, ...returned, snapshot });
  return undefined;
}
