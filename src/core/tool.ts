import type { z } from "zod";

/** Where a tool runs. */
export interface ToolContext {
  outputDir: string;
  signal: AbortSignal;
  /** Present when a judge holds the tool. */
  evidenceDir?: string;
  processDir?: string;
}

/** Text for the model, with images if there are any. `attachments` are files that it left in `evidenceDir`. */
export type ToolResult =
  | string
  | {
      text: string;
      images?: { mediaType: "image/png" | "image/jpeg"; data: Uint8Array }[];
      attachments?: string[];
    };

/** Something a model can call. Bad arguments and throws go back to the model as text. */
export interface Tool<Input = unknown> {
  name: string;
  description: string;
  /** A zod object. */
  input: z.ZodType<Input>;
  // A method, so that tools with different inputs fit in one list.
  run(input: Input, context: ToolContext): ToolResult | Promise<ToolResult>;
}

/** Tools that share something with a lifetime, such as a browser. It is opened for each step and always closed. */
export interface Toolset {
  fingerprint?: string;
  open: (context: ToolContext) => Promise<{ tools: Tool[]; close: () => Promise<void> }>;
}

/** Types `run`'s argument from the schema. */
export function tool<Input>(definition: Tool<Input>): Tool<Input> {
  return definition;
}
