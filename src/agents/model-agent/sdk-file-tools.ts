// These tools are a beta part of the Anthropic SDK, and change between its minor releases. They call no API.
import type Anthropic from "@anthropic-ai/sdk";
import type { AgentToolContext } from "@anthropic-ai/sdk/tools/agent-toolset/node";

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
