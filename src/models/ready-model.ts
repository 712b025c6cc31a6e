import { StepError } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import type { Model, ModelReply, ModelRequest, TakeTurn } from "../core/model.js";
import type { Usage } from "../core/usage.js";
import { type Bounds, bounded } from "./bounds.js";
import { fitAttachments } from "./images.js";
import { type Conventions, learningQuirks, type ProviderTurn } from "./quirks.js";
import { openingMessage, type ToolLoop, textOf, toolLoop } from "./tool-loop.js";
import { refusingCutPrompt, sumUsage } from "./usage.js";

const CONTEXT_FULL =
  "The input and the reply together do not fit in the model's context; give it less, or use a model with a larger one.";

async function finalReply(takeTurn: TakeTurn, loop: ToolLoop): Promise<ModelReply> {
  const turns = toolLoop(takeTurn, loop);
  for (let text = ""; ; ) {
    const { value: turn } = await turns.next();
    // What came before a pause is part of the answer; what came before a tool call is not.
    text = turn.calls.length > 0 ? "" : text + turn.text;
    switch (turn.kind) {
      case "stopped":
        return { text, ...(turn.probabilities && { probabilities: turn.probabilities }) };
      case "cut-off":
        throw new StepError("The model's reply was cut off; raise maxOutputTokens, or ask for less at once.", {
          retryable: false,
          code: "cut-off",
          partialText: text,
        });
      case "full":
        throw new StepError(CONTEXT_FULL, { retryable: false, code: "input-too-large", partialText: text });
      case "stuck":
        throw new StepError(
          "The model went on for many turns with no tool call that worked, and gave no answer. Check that the tools work, or use a stronger model.",
        );
    }
  }
}

interface Description {
  name: string;
  /** What else shapes the model's replies. It holds no key, since a key may change while the model does not. */
  settings: object;
  accepts: NonNullable<Model["accepts"]>;
  /** True if the provider was asked to summarise a long conversation, and so reads less than it is sent. */
  compaction?: boolean;
  /** For a model behind a server. One that runs in this process keeps its own bounds. */
  bounds?: Bounds;
  conventions?: Conventions;
}

/**
 * Makes a `Model` of a provider's one turn. Spend goes to the request's `recordUsage` call by call, or into the reply if
 * there is none. A refusal, a cut-off, a cut prompt or a failed call throws a `StepError`.
 */
export function readyModel(providerTurn: ProviderTurn, description: Description): Model {
  const { name, settings, accepts, compaction, bounds, conventions } = description;
  const send = learningQuirks(bounds ? bounded(providerTurn, name, bounds) : providerTurn, conventions);
  const turn: TakeTurn = (request) => {
    const sent = compaction ? "" : (request.system ?? "") + textOf(request.messages);
    return refusingCutPrompt(sent, request.recordUsage, (recordUsage) => send({ ...request, recordUsage }));
  };

  async function ask(request: ModelRequest): Promise<ModelReply> {
    const { prompt, stablePrefixLength = 0, attachments = [], tools = [], processDir: _unused, ...rest } = request;
    const unreported: Usage[] = [];
    const recordUsage = request.recordUsage ?? ((usage: Usage) => void unreported.push(usage));
    const fitted = await fitAttachments(attachments, tools.length > 0);
    const messages = [openingMessage(prompt.slice(0, stablePrefixLength), prompt.slice(stablePrefixLength), fitted)];
    const reply = await finalReply(turn, { ...rest, messages, tools, accepts, recordUsage });
    return unreported[0] ? { ...reply, usage: { ...unreported[0], ...sumUsage(unreported) } } : reply;
  }

  return Object.assign(ask, { id: `${name} ${fingerprintOf(settings).slice(0, 16)}`, accepts, turn });
}
