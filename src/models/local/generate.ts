import type { ChatHistoryItem, GbnfJsonSchema, LlamaContextSequence, Token } from "node-llama-cpp";
import type { TurnRequest } from "../../core/model.js";
import { probabilitiesOf } from "../logprobs.js";
import type { Engine } from "./load.js";

/** A prompt is read in batches of this size, and an abort is noticed between them. */
const TOKENS_READ_AT_ONCE = 128;
const TOP_TOKENS = 20;
/** A reply is in a loop once it ends in this many repeats of one passage, which fill at least this many tokens. */
const LOOP = { repeats: 4, tokens: 200, longestPassage: 200 };

export function endsInLoop(tokens: readonly number[]): boolean {
  for (let period = 1; period <= LOOP.longestPassage; period++) {
    const start = tokens.length - Math.max(LOOP.tokens, period * LOOP.repeats);
    if (start < 0) return false;
    let at = start + period;
    while (at < tokens.length && tokens[at] === tokens[at - period]) at++;
    if (at === tokens.length) return true;
  }
  return false;
}

/** Reads all of a prompt but its last token, apart from what the sequence holds already. Resolves to how much that was. */
export async function readPrompt(
  sequence: LlamaContextSequence,
  prompt: Token[],
  signal: AbortSignal,
): Promise<number> {
  const tokens = prompt.slice(0, -1);
  await sequence.adaptStateToTokens(tokens, false);
  const cached = sequence.nextTokenIndex;
  for (let at = cached; at < tokens.length; at += TOKENS_READ_AT_ONCE) {
    signal.throwIfAborted();
    await sequence.evaluateWithoutGeneratingNewTokens(tokens.slice(at, at + TOKENS_READ_AT_ONCE));
  }
  return cached;
}

/** The probability of each choice as the first word, from one step. Undefined if the model would say something else. */
export async function choiceProbabilities(
  sequence: LlamaContextSequence,
  prompt: Token[],
  choices: readonly string[],
): Promise<Record<string, number> | undefined> {
  const options = { temperature: 1, topK: TOP_TOKENS, topP: 1 };
  const [step] = await sequence.controlledEvaluate([
    [prompt.at(-1) as Token, { generateNext: { probabilities: true, options } }],
  ]);
  const likely = [...(step?.next.probabilities ?? [])].slice(0, TOP_TOKENS);
  return probabilitiesOf(
    choices,
    likely.map(([token, probability]) => [sequence.model.detokenize([token]), probability]),
  );
}

export interface Writing extends Pick<TurnRequest, "signal" | "onText"> {
  history: ChatHistoryItem[];
  grammarSchema: Record<string, unknown> | undefined;
  maxTokens: number;
  temperature: number;
  /** Discourages repeats, which also spoils quoting, so it is only for a second try after a loop. */
  avoidsRepeats?: boolean;
  seed: number | undefined;
  onTokens: (count: number) => void;
}

/** Writes one reply. Its text holds no thinking that the model's chat format marks as such. */
export async function write(
  { library, model, chatWrapper }: Engine,
  contextSequence: LlamaContextSequence,
  writing: Writing,
): Promise<{ text: string; ending: "whole" | "too-long" | "looping" }> {
  const { history, grammarSchema, maxTokens, temperature, seed, signal, onText } = writing;
  const chat = new library.LlamaChat({ contextSequence, chatWrapper });
  const looping = new AbortController();
  const written: Token[] = [];
  try {
    const { response: text, metadata } = await chat.generateResponse(history, {
      grammar:
        grammarSchema &&
        (await model.llama.createGrammarForJsonSchema(grammarSchema as never as GbnfJsonSchema & { type: "object" })),
      maxTokens,
      temperature,
      seed: seed ?? Math.floor(Math.random() * 2 ** 31),
      repeatPenalty: writing.avoidsRepeats ? { penalty: 1.15, lastTokens: 256 } : false,
      signal: AbortSignal.any([signal, looping.signal]),
      stopOnAbortSignal: true,
      // By default the library would make room by silently dropping part of the prompt.
      contextShift: { strategy: () => Promise.reject(new Error("The context is full.")), size: 1 },
      onTextChunk: (text) => text && onText?.(text),
      onResponseChunk: ({ tokens }) => {
        written.push(...tokens);
        writing.onTokens(tokens.length);
        if (endsInLoop(written)) looping.abort();
      },
    });
    signal.throwIfAborted();
    if (looping.signal.aborted) return { text, ending: "looping" };
    return { text, ending: metadata.stopReason === "maxTokens" ? "too-long" : "whole" };
  } finally {
    chat.dispose({ disposeSequence: false });
  }
}
