// Every use of a beta part of the SDK is here, because those change between its minor releases.
import type Anthropic from "@anthropic-ai/sdk";
import type { MessageStream } from "@anthropic-ai/sdk/lib/MessageStream";
import type { AgentToolContext } from "@anthropic-ai/sdk/tools/agent-toolset/node";
import { HarnessError } from "../core/errors.js";
import type { Counts } from "./usage.js";

/** Streams with the API's own compaction on. The beta stream and message are supersets of the stable ones. */
export function streamWithCompaction(
  client: object,
  params: Anthropic.MessageStreamParams,
  options: Anthropic.RequestOptions,
): MessageStream {
  const { beta } = client as Partial<Anthropic>;
  if (!beta?.messages) throw new HarnessError("INVALID_OPTIONS", "compaction needs a client with beta.messages.");
  const body = {
    ...params,
    betas: ["compact-2026-01-12"],
    context_management: { edits: [{ type: "compact_20260112" }] },
  };
  return beta.messages.stream(body as Parameters<typeof beta.messages.stream>[0], options) as unknown as MessageStream;
}

/** What compaction spent, which the message's own counts leave out. */
export function compactionCounts(usage: Counts): Counts[] {
  return (usage as Partial<Anthropic.Beta.BetaUsage>).iterations?.filter(({ type }) => type === "compaction") ?? [];
}

export interface SdkFileTools {
  /** Each takes the arguments of the SDK's tool of that name, and throws what the model should be told. */
  run: (
    name: "read" | "write" | "edit" | "glob" | "grep",
    input: object,
    signal: AbortSignal,
  ) => Promise<string | Anthropic.ContentBlockParam[]>;
  /** Follows every link, for a path that need not exist yet. Throws if it leaves the allowed directories. */
  resolve: (path: string) => Promise<string>;
}

/** The SDK's file tools, confined to `workdir`, with one more directory that they may only read. */
export async function sdkFileTools(workdir: string, readable: string): Promise<SdkFileTools> {
  const sdk = await import("@anthropic-ai/sdk/tools/agent-toolset/node");
  const context: AgentToolContext = { workdir, allowedRoots: [readable], readOnlyRoots: [readable] };
  const tools = {
    read: sdk.betaReadTool(context),
    write: sdk.betaWriteTool(context),
    edit: sdk.betaEditTool(context),
    glob: sdk.betaGlobTool(context),
    grep: sdk.betaGrepTool(context),
  };
  return {
    run: async (name, input, signal) => {
      const toolUse = { type: "tool_use", id: name, name, input } as const;
      const result = await tools[name].run(input, { toolUse, toolUseBlock: toolUse, signal });
      return result as string | Anthropic.ContentBlockParam[];
    },
    resolve: (path) => sdk.resolvePath(context, path),
  };
}
