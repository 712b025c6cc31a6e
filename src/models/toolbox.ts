import * as z from "zod";
import { HarnessError, messageOf } from "../core/errors.js";
import type { ModelAttachment, ModelTool } from "../core/model.js";
import { type Tool, type ToolContext, type ToolResult, type Toolset, tool } from "../core/tool.js";
import { aFunction, describeIssues, wholeNumber } from "../core/validate.js";
import { jsonSchemaOf } from "./ask.js";
import { asText } from "./fence.js";
import { fitAttachments } from "./images.js";

const MAX_TOOL_OUTPUT_LENGTH = 20_000;
const LONG_OUTPUTS_KEPT = 20;
const READ_MORE = "read_more";

type Outcome = Awaited<ReturnType<ModelTool["call"]>>;

function isToolset(candidate: BuiltInTool | Toolset): candidate is Toolset {
  return typeof (candidate as Toolset | undefined)?.open === "function";
}

const toolShape = z.object(
  {
    name: z.string({ error: "use 1 to 64 letters, digits, _ or -" }).regex(/^[\w-]{1,64}$/),
    description: z.string({ error: "say what the tool does" }),
    input: z.custom((input) => input instanceof z.core.$ZodType && jsonSchemaOf(input).type === "object", {
      error: "use a zod object",
    }),
    run: aFunction(),
  },
  { error: "use a tool, { name, description, input, run }, or a toolset, { open }" },
);

/** A factory's `tools`, passed through as they are. `builtIn` are the names that the factory uses itself. */
export function toolsOption(builtIn: readonly string[]): z.ZodType<(Tool | Toolset)[]> {
  return z.array(z.custom<Tool | Toolset>(), { error: "use a list" }).superRefine((tools, context) => {
    const names = new Set([READ_MORE, ...builtIn]);
    for (const [index, candidate] of tools.entries()) {
      if (isToolset(candidate)) continue;
      const issues = toolShape.safeParse(candidate).error?.issues ?? [];
      for (const { path, message } of issues) context.addIssue({ code: "custom", path: [index, ...path], message });
      if (issues.length > 0) continue;
      if (names.has(candidate.name)) {
        context.addIssue({ code: "custom", path: [index, "name"], message: "another tool has that name" });
      }
      names.add(candidate.name);
    }
  });
}

/**
 * Opens the toolsets, runs `use` with every tool as a model calls it, and closes whatever opened. `onFiles` is given
 * the files that a call left in `evidenceDir`. Throws if two tools share a name.
 */
export async function withTools<T>(
  given: readonly (BuiltInTool | Toolset)[],
  context: ToolContext,
  use: (tools: ModelTool[]) => Promise<T>,
  onFiles?: (files: string[]) => void,
): Promise<T> {
  const opened: Awaited<ReturnType<Toolset["open"]>>[] = [];
  try {
    const tools: BuiltInTool[] = [];
    for (const candidate of given) {
      if (isToolset(candidate)) opened.push(await candidate.open(context));
      tools.push(...(isToolset(candidate) ? (opened.at(-1)?.tools ?? []) : [candidate]));
    }
    const { cut, readMore } = pager();
    const all = [...tools.map((one) => bindTool(one, context, cut, onFiles)), bindTool(readMore, context)];
    const repeated = all.find(({ name }, index) => all.findIndex((other) => other.name === name) !== index);
    if (!repeated) return await use(all);
    throw new HarnessError("INVALID_OPTIONS", `Two tools are named ${repeated.name}; give each its own name.`);
  } finally {
    // A failed close must not cost the finished work, or hide the error that led here.
    await Promise.allSettled(opened.map(async (toolset) => toolset.close()));
  }
}

/** A built-in tool may also return a PDF, or an image of any kind, under a name of its own. */
type Result = ToolResult | { text: string; images: ModelAttachment[]; attachments?: undefined };

export type BuiltInTool = Omit<Tool, "run"> & { run(input: unknown, context: ToolContext): Result | Promise<Result> };

async function outcomeOf(name: string, result: Result): Promise<Outcome> {
  // Plain JavaScript tools also return numbers, objects or nothing.
  if (typeof result !== "object" || typeof result?.text !== "string") return { text: asText(result) };
  const { text } = result;
  const images = result.images?.map((image) => ({ name, ...image }));
  try {
    // There is no telling how many more images will follow these.
    return { text, attachments: images && (await fitAttachments(images, true)) };
  } catch (thrown) {
    return { text: `${text}\n${messageOf(thrown)}`, isError: true };
  }
}

function bindTool(
  given: BuiltInTool,
  context: ToolContext,
  cut = (text: string): string => text,
  onFiles?: (files: string[]) => void,
): ModelTool {
  const { name, description } = given;
  async function run(input: unknown): Promise<Outcome> {
    const parsed = await given.input.safeParseAsync(input);
    if (!parsed.success) return { text: `Bad arguments: ${describeIssues(parsed.error, input)}`, isError: true };
    const result = await given.run(parsed.data, context);
    if (typeof result === "object" && Array.isArray(result?.attachments)) onFiles?.(result.attachments);
    return outcomeOf(name, result);
  }
  async function call(input: unknown): Promise<Outcome> {
    context.signal.throwIfAborted();
    const outcome = await run(input).catch((thrown) => {
      context.signal.throwIfAborted();
      return { text: messageOf(thrown), isError: true };
    });
    return { ...outcome, text: cut(outcome.text) };
  }
  return { name, description, schema: jsonSchemaOf(given.input), call };
}

/** What cuts long output, and the tool that gives the rest. */
function pager(): { cut: (text: string) => string; readMore: Tool } {
  const kept = new Map<string, string>();

  function page(id: string, text: string, offset: number): string {
    const end = offset + MAX_TOOL_OUTPUT_LENGTH;
    if (end >= text.length) return text.slice(offset);
    const how = `call ${READ_MORE} with ${JSON.stringify({ id, offset: end })}`;
    return `${text.slice(offset, end)}\n[Cut: ${text.length - end} more characters. For the rest, ${how}.]`;
  }

  function cut(text: string): string {
    if (text.length <= MAX_TOOL_OUTPUT_LENGTH) return text;
    const id = crypto.randomUUID().slice(0, 8);
    kept.set(id, text);
    for (const old of [...kept.keys()].slice(0, -LONG_OUTPUTS_KEPT)) kept.delete(old);
    return page(id, text, 0);
  }

  const readMore = tool({
    name: READ_MORE,
    description: "Gives more of a tool's output that was cut, from any character offset.",
    input: z.object({ id: z.string(), offset: wholeNumber(0) }),
    run: ({ id, offset }) => {
      const text = kept.get(id);
      if (text === undefined) throw new Error("That output is not kept. Call the tool that made it again.");
      return page(id, text, offset);
    },
  });
  return { cut, readMore };
}

/** What of `tools` belongs in a fingerprint. */
export function describeTools(tools: readonly (Tool | Toolset)[]): unknown[] {
  return tools.map((candidate) => (isToolset(candidate) ? candidate.fingerprint : candidate.name));
}
