import type { LlamaContextSequence, Token } from "node-llama-cpp";
import { unlessAborted } from "../../core/timers.js";

/**
 * Runs requests one at a time: side by side they were no faster on a CPU, and some replies were garbled. Each of a
 * context's sequences remembers the last prompt that it read. A request gets the one that holds most of its own, so
 * that a generator and a judge do not make each other read everything again.
 */
export class Slots {
  /** The sequence that has been idle longest comes first. */
  readonly #sequences: LlamaContextSequence[];
  /** Resolves once every request so far has ended or given up waiting. */
  #free: Promise<void> = Promise.resolve();

  constructor(sequences: LlamaContextSequence[]) {
    this.#sequences = sequences;
  }

  use<T>(prompt: Token[], signal: AbortSignal, work: (sequence: LlamaContextSequence) => Promise<T>): Promise<T> {
    const earlier = this.#free;
    const result = unlessAborted(signal, () => earlier).then(() => {
      const sequence = this.#bestFor(prompt);
      this.#sequences.push(...this.#sequences.splice(this.#sequences.indexOf(sequence), 1));
      return work(sequence);
    });
    this.#free = Promise.allSettled([earlier, result]).then(() => {});
    return result;
  }

  #bestFor(prompt: Token[]): LlamaContextSequence {
    const held = (sequence: LlamaContextSequence) => sequence.compareContextTokens(prompt).firstDifferentIndex;
    const best = this.#sequences.reduce((most, sequence) => (held(sequence) > held(most) ? sequence : most));
    const unused = this.#sequences.find(({ nextTokenIndex }) => nextTokenIndex === 0);
    return unused && held(best) * 2 < Math.min(prompt.length, best.nextTokenIndex) ? unused : best;
  }
}
