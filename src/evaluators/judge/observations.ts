import type { Model, ModelTool } from "../../core/model.js";
import { fence } from "../../models/fence.js";
import { whyUnseen } from "../../models/material.js";

/** A tool call that really ran in this review, and what the judge was shown of it. */
export interface Observation {
  call: string;
  text: string;
  failed: boolean;
  hasAttachments: boolean;
  /** What it left in `evidenceDir`. */
  files: string[];
}

/** The harness's own record of one review's tool calls. Observation 1 is `all[0]`. */
export class Observations {
  readonly all: Observation[] = [];
  #files: string[] = [];
  #queue: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly model: Model,
    private readonly maxToolCalls: number,
  ) {}

  /** Gives evidence files to the call that is running. */
  readonly addFiles = (files: string[]): void => {
    this.#files.push(...files);
  };

  /** Numbers and records the calls of `tool`. They run one at a time, as a user's actions would. */
  watch(tool: ModelTool): ModelTool {
    return {
      ...tool,
      call: (input) => {
        const outcome = this.#queue.then(() => this.#observe(tool, input));
        this.#queue = outcome.catch(() => {});
        return outcome;
      },
    };
  }

  async #observe(tool: ModelTool, input: unknown): ReturnType<ModelTool["call"]> {
    if (this.all.length >= this.maxToolCalls) {
      return { text: 'No more tool calls. Give your verdicts now, with "error" for what is unchecked.', isError: true };
    }
    this.#files = [];
    const outcome = await tool.call(input);
    const unseen = whyUnseen(this.model, outcome.attachments ?? []);
    const { text, attachments, isError = false } = unseen ? { text: `Not shown: ${unseen}.`, isError: true } : outcome;
    const call = `${tool.name} ${JSON.stringify(input)}`;
    const number = this.all.push({
      call,
      text,
      failed: isError,
      hasAttachments: Boolean(attachments?.length),
      files: this.#files,
    });
    return {
      text: `Observation ${number}${isError ? " (failed)" : ""}:\n${fence("result", text)}`,
      attachments,
      isError,
    };
  }
}
