import { HarnessError } from "../../core/errors.js";
import { fingerprintOf, hashOfCode } from "../../core/fingerprint.js";
import type { Model } from "../../core/model.js";
import type { Generator, Task } from "../../core/roles.js";
import { parseOptions } from "../../core/validate.js";
import { modelOption } from "../../models/ask.js";
import { loadSources } from "../../models/material.js";
import { withTurns } from "../../models/plain-turns.js";
import { handoffSections, renderSections } from "../task-prompt.js";
import { bindTool, withPaging, withTools } from "../../models/toolbox.js";
import { findSandbox } from "../../process/sandbox.js";
import { type AttemptState, runAttempt } from "./attempt.js";
import { withDirectories } from "./directories.js";
import { fileTools } from "./file-tools.js";
import { Notes } from "./notes.js";
import { type AgentSettings, agentOptions, type ModelAgentOptions } from "./options.js";
import { Progress } from "./progress.js";
import { shellTool } from "./shell-tool.js";
import { openTranscript } from "./transcript.js";

async function freshState(task: Task<string>): Promise<AttemptState> {
  const progress = await Progress.from(task.outputDir, task.handoff);
  return {
    notes: new Notes(task),
    progress,
    messages: [],
    turns: 0,
    sendBacks: 0,
    idleContexts: 0,
    changedFiles: new Set(),
  };
}

export function makeAgent(factory: string, model: Model, settings: AgentSettings): Generator<string> {
  if (!model.accepts?.includes("tools")) {
    throw new HarnessError(
      "INVALID_OPTIONS",
      `${factory}: an agent needs a model that \`accepts\` "tools"; for text alone, use modelGenerator.`,
    );
  }
  const sources = loadSources(factory, settings.sources, model);
  if (settings.shell === "sandboxed") findSandbox();
  // The tries of one step share a signal, so a context is kept for exactly as long as a retry can come.
  const interrupted = new WeakMap<AbortSignal, { stepId: string; state: AttemptState }>();

  async function generate(task: Task<string>): Promise<{ output: string; plan: string }> {
    const { stepId, outputDir, processDir, signal } = task;
    const kept = interrupted.get(signal);
    interrupted.delete(signal);
    const state = kept?.stepId === stepId ? kept.state : await freshState(task);
    const context = { outputDir, processDir, signal };
    try {
      const { output } = await withDirectories(task, (directories) =>
        withTools(
          [...settings.tools, ...(settings.shell ? [shellTool(settings, directories)] : [])],
          context,
          async (own) => {
            const bound = [state.notes.checkpointTool(task.checkpoint), ...own].map((tool) => bindTool(tool, context));
            const tools = withPaging([...(await fileTools(directories, context)), ...bound], context);
            const transcribe = await openTranscript(task);
            const attempt = {
              task,
              state,
              settings,
              sources,
              tools,
              model,
              transcribe,
              handoffDir: directories.handoffDir,
            };
            return withTurns(model, (takeTurn) => runAttempt({ ...attempt, takeTurn }));
          },
        ),
      );
      const notes = { ...state.notes.handoff, remaining: state.notes.ownRemaining };
      return { output, plan: renderSections(handoffSections(notes)) };
    } catch (thrown) {
      interrupted.set(signal, { stepId, state });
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
