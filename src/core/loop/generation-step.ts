import { isDeepStrictEqual } from "node:util";
import * as z from "zod/mini";
import type { SprintContract } from "../contract.js";
import { StepError } from "../errors.js";
import { handoffUpdateSchema } from "../handoff.js";
import type { Ending } from "../journal/events.js";
import { tell } from "../journal/session.js";
import { startOf } from "../journal/state.js";
import { copyData, throughJson } from "../json.js";
import { parseOptions, show } from "../parse-options.js";
import type { Task } from "../roles.js";
import { clip } from "../text.js";
import { takeGuidance } from "./guidance.js";
import type { Run } from "./run.js";
import { MAX_TEXT_LENGTH, runStep, type StepScope } from "./step.js";

const resetSchema = z.strictObject({ reason: z.string(), changed: z._default(z.array(z.string()), []) });

function textListener({ settings }: Run, scope: StepScope, attempt: number): Task<unknown>["onText"] {
  let isFirst = true;
  return (text, { restart = false } = {}) => {
    if (scope.isOver() || (text === "" && (isFirst || !restart))) return;
    tell(settings.onText, { type: "text", attempt, text: String(text), restart: restart || isFirst });
    isFirst = false;
  };
}

function taskFor(run: Run, scope: StepScope, attempt: number, resumed: boolean): Task<unknown> {
  const { session } = run;
  const { contract, handoff, guidance, sprintId, best, reviewsSinceBest, startFrom } = session.state;
  const last = startOf(session.state);
  return {
    contract: copyData(contract as SprintContract),
    attempt,
    handoff: copyData(handoff),
    ...(last?.review && {
      previous: copyData({ output: last.output, review: last.review }),
      attemptsWithoutGain: reviewsSinceBest,
      ...(reviewsSinceBest > 0 && !startFrom && isDeepStrictEqual(last.output, best?.output) && { isRepeating: true }),
      evidenceDir: run.evidence?.pathOf(last.number),
    }),
    ...(guidance !== undefined && { guidance }),
    readGuidance: async () => {
      if (!scope.isOver()) await takeGuidance(session);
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

function checked(result: unknown): { output: unknown; plan?: string } {
  const misshapen = (message: string) => new StepError(message, { retryable: false, code: "invalid-output" });
  if (typeof result !== "object" || result === null) {
    throw misshapen(`The generator's result is ${show(result)}; return { output }.`);
  }
  const { output, plan } = result as { output?: unknown; plan?: unknown };
  if (plan !== undefined && plan !== null && typeof plan !== "string")
    throw misshapen(`plan is ${show(plan)}; use a string.`);
  return { output: throughJson("output", output), plan: plan ?? undefined };
}

/** If the files cannot be saved, the output is journalled alone, so that it is not paid for twice. */
export async function generate(run: Run): Promise<Ending | undefined> {
  const { session, files, settings } = run;
  const attempt = session.state.attempts + 1;
  let returned = session.state.held;

  const tryOnce = async (scope: StepScope): Promise<void> => {
    const resumed = session.state.generating;
    await files.prepareGeneration();
    await takeGuidance(session);
    session.append({ type: "generation-started", attempt });
    const task = taskFor(run, scope, attempt, resumed);
    await scope.call(async () => {
      const { output, plan } = checked(await settings.generator.generate(task));
      returned = { output, plan: plan && clip(run.redact(plan), MAX_TEXT_LENGTH) };
    });
  };

  let snapshot: string;
  try {
    const ending = returned ? undefined : await runStep(run, "generation", attempt, tryOnce);
    if (!returned) return ending;
    if (returned.editedBy !== undefined) await files.prepareEdit();
    snapshot = await files.snapshot();
  } catch (error) {
    if (returned && !session.state.held) await session.commit({ type: "generation-held", attempt, ...returned });
    throw error;
  }
  await session.commit({ type: "generation-finished", attempt, ...returned, snapshot });
  return undefined;
}
