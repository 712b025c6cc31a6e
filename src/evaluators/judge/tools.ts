import PQueue from "p-queue";
import * as z from "zod";
import type { Model, ModelTool } from "../../core/model.js";
import { clip } from "../../core/text.js";
import { tool } from "../../core/tool.js";
import { fence } from "../../models/fence.js";
import { isAttachment, readMaterial, whyUnseen } from "../../models/material.js";
import type { BuiltInTool } from "../../models/toolbox.js";
import type { FindVisible, VisibleFile } from "./visible-files.js";

const MAX_MATCHES = 500;
const MAX_LINE_LENGTH = 400;

const where = z.string().default(".").describe("A directory or file, relative to the work's root");

/** Read-only tools over the files that a judge may see. None repeats its arguments, which could then be "quoted". */
export function readOnlyTools(findVisible: FindVisible): BuiltInTool[] {
  async function find(path: string): Promise<VisibleFile[]> {
    const files = await findVisible(path, "node_modules");
    if (!files) throw new Error("There is no such path in the work.");
    return files;
  }

  const list = tool({
    name: "list_files",
    description: "Lists the files of the work at any depth, apart from node_modules.",
    input: z.object({ path: where }),
    run: async ({ path }) => (await find(path)).map(({ name }) => name).join("\n") || "No files.",
  });

  const search = tool({
    name: "search_files",
    description: "Finds the lines of text files that contain some text, in any letter case. It is not a pattern.",
    input: z.object({ text: z.string().min(1), path: where }),
    run: async ({ text, path }, { signal }) => {
      const wanted = text.toLowerCase();
      const found: string[] = [];
      for (const { name, realPath } of await find(path)) {
        signal.throwIfAborted();
        const file = await readMaterial(name, realPath).catch(() => undefined);
        if (!file) found.push(`${name}: not searched, as it is too large or is not text`);
        if (!file || isAttachment(file)) continue;
        for (const [index, line] of file.text.split("\n").entries()) {
          if (line.toLowerCase().includes(wanted)) found.push(`${name}:${index + 1}: ${clip(line, MAX_LINE_LENGTH)}`);
          if (found.length >= MAX_MATCHES) return `${found.join("\n")}\nThere may be more: narrow the search.`;
        }
      }
      return found.join("\n") || "No matches.";
    },
  });

  const read = {
    name: "read_file",
    description: "Reads one file of the work: text, an image or a PDF.",
    input: z.object({ path: z.string() }),
    run: async ({ path }: { path: string }) => {
      const [file, ...others] = await find(path);
      if (!file || others.length > 0) throw new Error("That is a directory: use list_files.");
      const material = await readMaterial(file.name, file.realPath);
      return isAttachment(material) ? { text: `${file.name} is attached.`, images: [material] } : material.text;
    },
  };

  return [list, read, search];
}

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
  readonly #queue = new PQueue({ concurrency: 1 });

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
    return { ...tool, call: (input) => this.#queue.add(() => this.#observe(tool, input)) };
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
