import type { LlamaContextSequence, Token } from "node-llama-cpp";

/**
 * Runs requests one at a time: side by side they were no faster on a CPU, and some replies were garbled. Each of a
 * context's sequences remembers the last prompt that it read. A request gets the one that holds most of its own, so
 * that a generator and a judge do not make each other read everything again.
 */
export class Slots {
  /** The one that has been idle longest comes first. */
  readonly #idle: LlamaContextSequence[];
  readonly #waiting = new Set<() => void>();
  #isBusy = false;

  constructor(sequences: LlamaContextSequence[]) {
    this.#idle = sequences;
  }

  async use<T>(prompt: Token[], signal: AbortSignal, work: (sequence: LlamaContextSequence) => Promise<T>): Promise<T> {
    await this.#enter(signal);
    const sequence = this.#bestFor(prompt);
    this.#idle.splice(this.#idle.indexOf(sequence), 1);
    try {
      return await work(sequence);
    } finally {
      this.#idle.push(sequence);
      const [next] = this.#waiting;
      if (next) next();
      else this.#isBusy = false;
    }
  }

  #enter(signal: AbortSignal): Promise<void> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      if (!this.#isBusy) {
        this.#isBusy = true;
        return resolve();
      }
      const leave = () => {
        this.#waiting.delete(leave);
        signal.removeEventListener("abort", leave);
        if (signal.aborted) reject(signal.reason);
        else resolve();
      };
      this.#waiting.add(leave);
      signal.addEventListener("abort", leave);
    });
  }

  #bestFor(prompt: Token[]): LlamaContextSequence {
    const held = (sequence: LlamaContextSequence) => sequence.compareContextTokens(prompt).firstDifferentIndex;
    const best = this.#idle.reduce((most, sequence) => (held(sequence) > held(most) ? sequence : most));
    const unused = this.#idle.find(({ nextTokenIndex }) => nextTokenIndex === 0);
    return unused && held(best) * 2 < Math.min(prompt.length, best.nextTokenIndex) ? unused : best;
  }
}
