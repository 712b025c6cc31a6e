import { HarnessError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import type { Model } from "../../core/model.js";
import type { Generator, Task } from "../../core/roles.js";
import { parseOptions } from "../../core/validate.js";
import { modelOption } from "../../models/ask.js";
import { loadSources, withSprintSources } from "../../models/material.js";
import { withTurns } from "../../models/plain-turns.js";
import { withTools } from "../../models/toolbox.js";
import { findSandbox } from "../../system/process/sandbox.js";
import { inLogDir } from "../directories.js";
import { handoffSections, renderSections } from "../task-prompt.js";
import { AttemptState, runAttempt } from "./attempt.js";
import { openLogs } from "./logs.js";
import { type AgentSettings, agentOptions, type ModelAgentOptions } from "./options.js";
import { fileTools, shellTool } from "./tools.js";

export function makeAgent(factory: string, model: Model, settings: AgentSettings): Generator<string> {
  if (!model.accepts?.includes("tools")) {
    const message = `${factory}: an agent needs a model that \`accepts\` "tools"; for text alone, use modelGenerator.`;
    throw new HarnessError("INVALID_OPTIONS", message);
  }
  const sources = loadSources(factory, settings.sources, model);
  if (settings.shell === "sandboxed") findSandbox();
  // The tries of one step share a signal, so a context is kept for exactly as long as a retry can come.
  const interrupted = new WeakMap<AbortSignal, AttemptState>();

  async function generate(task: Task<string>): Promise<{ output: string; plan: string }> {
    const { stepId, outputDir, processDir, signal } = task;
    const shown = withSprintSources(sources, task.sources, model);
    const kept = interrupted.get(signal);
    interrupted.delete(signal);
    const state = kept?.stepId === stepId ? kept : new AttemptState(task);
    try {
      const output = await inLogDir(task, async (logDir) => {
        const logs = await openLogs(task, logDir);
        const builtIn = [...(await fileTools(logs)), state.notes.checkpointTool(task.checkpoint)];
        const shell = settings.shell ? [shellTool(settings, logs)] : [];
        const attempt = { task, state, settings, sources: shown, model, ...logs };
        return withTools([...builtIn, ...settings.tools, ...shell], { outputDir, processDir, signal }, (tools) =>
          withTurns(model, (takeTurn) => runAttempt({ ...attempt, tools, takeTurn })),
        );
      });
      const notes = { ...state.notes.handoff, remaining: state.notes.ownRemaining };
      return { output, plan: renderSections(handoffSections(notes)) };
    } catch (thrown) {
      interrupted.set(signal, state);
      throw thrown;
    }
  }

  return {
    fingerprint: fingerprintOf({ sources, instructions: settings.instructions }),
    version: hashOfCode(model),
    needsDirectory: true,
    generate,
  };
}

const optionsSchema = agentOptions.safeExtend({ model: modelOption });

/**
 * A generator that works in `outputDir` with tools, across as many fresh contexts as it needs. The output is its last
 * reply, and the plan is its notes. A failed call or a refusal throws a `StepError`: a retry carries on in the same
 * context, and a resume from the last checkpoint.
 */
export function modelAgent(options: ModelAgentOptions): Generator<string> {
  const { model, ...settings } = parseOptions("modelAgent", optionsSchema, options);
  return makeAgent("modelAgent", model, settings);
}
