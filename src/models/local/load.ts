import { existsSync, statSync } from "node:fs";
import { createRequire } from "node:module";
import { availableParallelism } from "node:os";
import { resolve } from "node:path";
import type * as Library from "node-llama-cpp";
import type { LlamaContextSequence as Sequence, Token } from "node-llama-cpp";
import { HarnessError, messageOf, StepError } from "../../core/errors.js";
import { unlessAborted } from "../../core/timers.js";

const PACKAGE = "node-llama-cpp";
const DEFAULT_CONTEXT_SIZE = 16_384;
/** One sequence is for the generator, and one for the judge. */
const SLOTS = 2;
const BAR_WIDTH = 30;

export interface LoadSettings {
  /** The path or address that `locate` gave. */
  model: string;
  contextSize?: number;
  thinking: boolean;
  directory?: string;
}

/**
 * Runs requests one at a time: side by side they were no faster on a CPU, and some replies were garbled. Each of a
 * context's sequences remembers the last prompt that it read. A request gets the one that holds most of its own, so
 * that a generator and a judge do not make each other read everything again.
 */
export class Slots {
  /** The sequence that has been idle longest comes first. */
  readonly #sequences: Sequence[];
  /** Resolves once every request so far has ended or given up waiting. */
  #free: Promise<void> = Promise.resolve();

  constructor(sequences: Sequence[]) {
    this.#sequences = sequences;
  }

  use<T>(prompt: Token[], signal: AbortSignal, work: (sequence: Sequence) => Promise<T>): Promise<T> {
    const earlier = this.#free;
    const result = unlessAborted(signal, () => earlier).then(() => {
      const sequence = this.#bestFor(prompt);
      this.#sequences.push(...this.#sequences.splice(this.#sequences.indexOf(sequence), 1));
      return work(sequence);
    });
    this.#free = Promise.allSettled([earlier, result]).then(() => {});
    return result;
  }

  #bestFor(prompt: Token[]): Sequence {
    const held = (sequence: Sequence) => sequence.compareContextTokens(prompt).firstDifferentIndex;
    const best = this.#sequences.reduce((most, sequence) => (held(sequence) > held(most) ? sequence : most));
    const unused = this.#sequences.find(({ nextTokenIndex }) => nextTokenIndex === 0);
    return unused && held(best) * 2 < Math.min(prompt.length, best.nextTokenIndex) ? unused : best;
  }
}

export interface Engine {
  library: typeof Library;
  model: Library.LlamaModel;
  chatWrapper: Library.ChatWrapper;
  contextSize: number;
  slots: Slots;
}

/** The absolute path of a file, or the address of one to download. Throws unless it can be run here. */
export function locate(name: string): string {
  try {
    createRequire(import.meta.url ?? __filename).resolve(PACKAGE);
  } catch (cause) {
    throw new HarnessError("MISSING_DEPENDENCY", `localModel needs ${PACKAGE}; run npm install ${PACKAGE}`, { cause });
  }
  if (statSync(name, { throwIfNoEntry: false })?.isFile()) return resolve(name);
  if (/^(hf:|https?:\/\/)/.test(name)) return name;
  if (/^\w[\w-]*\/[\w.-]+(:\w+)?$/.test(name) && !/\.gguf$/i.test(name) && !existsSync(name)) return `hf:${name}`;
  const message = `localModel: there is no file ${resolve(name)}; give the path of a GGUF file, or a hub name such as "ggml-org/SmolLM3-3B-GGUF".`;
  throw new HarnessError("INVALID_OPTIONS", message);
}

/** Draws on standard error, where it cannot spoil a program's output. A log gets a line for each tenth. */
function progressBar(name: string): (status: { totalSize: number; downloadedSize: number }) => void {
  const { isTTY } = process.stderr;
  let shown = -1;
  return ({ totalSize, downloadedSize }) => {
    const share = totalSize > 0 ? Math.min(1, downloadedSize / totalSize) : 0;
    const step = Math.floor(share * (isTTY ? 100 : 10));
    if (step === shown) return;
    shown = step;
    const bar = "#".repeat(share * BAR_WIDTH).padEnd(BAR_WIDTH, "-");
    const line = `Downloading ${name} [${bar}] ${Math.floor(share * 100)}% of ${Math.ceil(totalSize / 1e6)} MB`;
    process.stderr.write(isTTY ? `\r${line}${share === 1 ? "\n" : ""}` : `${line}\n`);
  };
}

/** Keeps what `make` resolves to, and forgets a failure, so that the next call tries again. */
function once<T>(kept: Map<string, Promise<T>>, key: string, make: () => Promise<T>): Promise<T> {
  const made = kept.get(key) ?? make();
  kept.set(key, made);
  made.catch(() => kept.delete(key));
  return made;
}

const runtimes = new Map<string, Promise<Library.Llama>>();
const models = new Map<string, Promise<Library.LlamaModel>>();
const engines = new Map<string, Promise<Engine>>();

async function loadWeights(library: typeof Library, { model, directory }: LoadSettings): Promise<Library.LlamaModel> {
  const modelPath = await library.resolveModelFile(model, { directory, cli: false, onProgress: progressBar(model) });
  const llama = await once(runtimes, PACKAGE, async () => {
    const llama = await library.getLlama({ logLevel: library.LlamaLogLevel.error, progressLogs: "stderr" });
    // The library's default is at least four threads, and more threads than cores are many times slower.
    if (!llama.gpu) llama.maxThreads = Math.min(llama.cpuMathCores, availableParallelism());
    return llama;
  });
  return llama.loadModel({ modelPath });
}

const NO_THINKING = {
  jinjaTemplate: { reasoning: false },
  gemma4: { reasoning: false },
  qwen: { thoughts: "discourage" },
  seed: { thinkingBudget: 0 },
  harmony: { reasoningEffort: "low" },
  muse: { reasoningStrength: "low" },
} as const;

async function start(settings: LoadSettings): Promise<Engine> {
  // The name is not a literal, so that a bundler does not follow it into the native builds.
  const library: typeof Library = await import(PACKAGE);
  const model = await once(models, settings.model, () => loadWeights(library, settings));
  const context = await model.createContext({
    sequences: SLOTS,
    contextSize: settings.contextSize ?? { max: DEFAULT_CONTEXT_SIZE },
    // On a CPU, flash attention reads a prompt more slowly.
    flashAttention: model.llama.gpu ? "auto" : false,
  });
  return {
    library,
    model,
    chatWrapper: library.resolveChatWrapper(model, { customWrapperSettings: settings.thinking ? {} : NO_THINKING }),
    contextSize: Math.min(context.contextSize, settings.contextSize ?? Number.POSITIVE_INFINITY),
    slots: new Slots(Array.from({ length: SLOTS }, () => context.getSequence())),
  };
}

/** Loads a model once in a process, however many `localModel`s name it. */
export async function engineFor(settings: LoadSettings): Promise<Engine> {
  const { model, contextSize, thinking } = settings;
  try {
    return await once(engines, JSON.stringify([model, contextSize, thinking]), () => start(settings));
  } catch (cause) {
    const fix = "Check that it is a complete GGUF file and fits in memory, or lower contextSize.";
    throw new StepError(`The model ${model} could not be loaded: ${messageOf(cause)}\n${fix}`, {
      retryable: false,
      code: "unavailable",
      cause,
    });
  }
}
