import { statSync } from "node:fs";
import { basename, isAbsolute } from "node:path";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import type { Model, TurnReply, TurnRequest } from "../../core/model.js";
import { parseOptions, trueOrFalse, wholeNumber } from "../../core/validate.js";
import { temperatureOption } from "../ai-sdk/ai-sdk-model.js";
import { grammarSchemaOf } from "../format.js";
import { withFormat } from "../quirks.js";
import { readyModel } from "../ready-model.js";
import { historyOf, readReply } from "./chat.js";
import { choiceProbabilities, readPrompt, write } from "./generate.js";
import { engineFor, locate } from "./load.js";

/** The options of `localModel`. */
export interface LocalModelOptions {
  /** The path of a GGUF file, or a name on Hugging Face such as "ggml-org/SmolLM3-3B-GGUF:Q4_K_M", downloaded once. */
  model: string;
  /** For one reply, thinking included. Default: 4,096. */
  maxOutputTokens?: number;
  /** In tokens. A prompt that does not fit is refused, never cut. Default: as much as fits in memory, up to 16,384. */
  contextSize?: number;
  /** For requests that ask for none. Default: 0, so that the same prompt gets the same reply. */
  temperature?: number;
  /** Makes replies at a higher temperature repeatable. Default: random. */
  seed?: number;
  /** Lets a reasoning model think first. The thinking is never part of the reply. Default: false. */
  thinking?: boolean;
  /** Where downloads are kept. Default: node-llama-cpp's own folder in your home. */
  directory?: string;
}

const optionsSchema = z.strictObject(
  {
    model: z.string({ error: "use the path of a GGUF file, or a hub name" }).min(1),
    maxOutputTokens: wholeNumber(1).default(4096),
    contextSize: wholeNumber(64).optional(),
    temperature: temperatureOption.default(0),
    seed: wholeNumber(0).optional(),
    thinking: trueOrFalse.default(false),
    directory: z.string().optional(),
  },
  { error: "use { model }" },
);

/** This much of the context is kept free, for the tokens that the chat format adds around a reply. */
const SPARE_TOKENS = 8;
const AFTER_LOOP = { temperature: 0.7, avoidsRepeats: true };

/**
 * Runs a GGUF model in this process, through node-llama-cpp. It is loaded on first use, and costs nothing. Throws
 * `MISSING_DEPENDENCY` without that package. A reply that is cut off, or repeats itself twice, throws a `StepError`.
 */
export function localModel(options: LocalModelOptions): Model {
  const { maxOutputTokens, temperature, seed, ...given } = parseOptions("localModel", optionsSchema, options);
  const settings = { ...given, model: locate(given.model) };
  const name = basename(settings.model);

  async function takeTurn(asked: TurnRequest): Promise<TurnReply> {
    const { schema, tools, choices, signal, onText } = asked;
    signal.throwIfAborted();
    const engine = await engineFor(settings);
    // A grammar would leave no way to think, or to call a tool.
    const grammarSchema = schema && tools.length === 0 && !settings.thinking ? grammarSchemaOf(schema) : undefined;
    const request = withFormat(asked, grammarSchema);
    const history = historyOf(request);
    const { contextText } = engine.chatWrapper.generateContextState({ chatHistory: history });
    const prompt = contextText.tokenize(engine.model.tokenizer);
    const room = engine.contextSize - prompt.length - SPARE_TOKENS;
    if (room < 1) {
      const message = `The prompt has ${prompt.length} tokens, and the model's context holds ${engine.contextSize}; raise contextSize, or give it less.`;
      throw new StepError(message, { retryable: false, code: "input-too-large" });
    }

    return engine.slots.use(prompt, signal, async (sequence) => {
      const cacheReadTokens = await readPrompt(sequence, prompt, signal);
      const usage = { inputTokens: prompt.length, outputTokens: 0, cacheReadTokens, costUsd: 0, model: name };
      try {
        const probabilities =
          choices && !settings.thinking ? await choiceProbabilities(sequence, prompt, choices) : undefined;
        if (probabilities) {
          const [text] = Object.entries(probabilities).reduce((best, next) => (next[1] > best[1] ? next : best));
          usage.outputTokens = 1;
          onText?.(text);
          return { finish: "stopped", text, calls: [], probabilities, contextTokens: prompt.length + 1 };
        }
        const onTokens = (count: number): void => {
          usage.outputTokens += count;
        };
        const most = Math.min(maxOutputTokens, (!settings.thinking && request.usefulTokens) || Infinity);
        const maxTokens = Math.min(most, room);
        const writing = { history, grammarSchema, maxTokens, seed, signal, onText, onTokens };
        let reply = await write(engine, sequence, { ...writing, temperature: request.temperature ?? temperature });
        if (reply.ending === "looping") reply = await write(engine, sequence, { ...writing, ...AFTER_LOOP });
        const limit = reply.ending === "too-long" && room < most ? "full" : "cut-off";
        const finish = reply.ending === "whole" ? "stopped" : limit;
        return { finish, ...readReply(reply.text, request), contextTokens: sequence.nextTokenIndex };
      } finally {
        request.recordUsage(usage);
      }
    });
  }

  // Other weights can be saved under the same name.
  const file = isAbsolute(settings.model) ? statSync(settings.model) : undefined;
  return readyModel(takeTurn, {
    name,
    settings: [settings.model, file?.size, file?.mtimeMs, settings.thinking, maxOutputTokens, temperature, seed],
    accepts: settings.thinking ? ["tools"] : ["tools", "choices"],
  });
}
