// These tools are a beta part of the Anthropic SDK, and change between its minor releases. They call no API.
import { relative, resolve, sep } from "node:path";
import type Anthropic from "@anthropic-ai/sdk";
import * as z from "zod";
import type { ModelAttachment, ModelTool } from "../../core/model.js";
import { isInside } from "../../core/paths.js";
import type { ToolContext } from "../../core/tool.js";
import { bindTool } from "../../models/toolbox.js";
import { isGitName } from "../../process/list-entries.js";
import type { AgentDirectories } from "./directories.js";

const file_path = z.string().describe("Relative to the working directory");
const path = z.string().optional().describe("Where to look. Default: the working directory");

// The SDK's tools do not check their arguments: a `write` with no content would empty the file.
const DEFINITIONS = [
  {
    name: "read",
    description: "Reads a text file, an image or a PDF.",
    input: z.object({
      file_path,
      view_range: z.array(z.int()).optional().describe("The first and last line to read, from 1"),
    }),
  },
  {
    name: "write",
    description: "Writes a whole text file, and makes its directories.",
    input: z.object({ file_path, content: z.string() }),
  },
  {
    name: "edit",
    description: "Replaces old_string, which must occur exactly once unless replace_all is true.",
    input: z.object({ file_path, old_string: z.string(), new_string: z.string(), replace_all: z.boolean().optional() }),
  },
  { name: "glob", description: "Lists the files that match a glob.", input: z.object({ pattern: z.string(), path }) },
  { name: "grep", description: "Finds lines by regular expression.", input: z.object({ pattern: z.string(), path }) },
] as const;

function attachmentsOf(name: string, blocks: Anthropic.ContentBlockParam[]): ModelAttachment[] {
  return blocks.flatMap((block) =>
    (block.type === "image" || block.type === "document") && block.source.type === "base64"
      ? { name, mediaType: block.source.media_type, data: Buffer.from(block.source.data, "base64") }
      : [],
  );
}

/** The SDK's file tools, which keep to `outputDir`, with `.git` and the harness's records closed to writing. */
export async function fileTools(directories: AgentDirectories, context: ToolContext): Promise<ModelTool[]> {
  const { outputDir, handoffDir, privateDir } = directories;
  const sdk = await import("@anthropic-ai/sdk/tools/agent-toolset/node");
  const roots = { workdir: outputDir, allowedRoots: [handoffDir], readOnlyRoots: [handoffDir] };
  const sdkTools = {
    read: sdk.betaReadTool(roots),
    write: sdk.betaWriteTool(roots),
    edit: sdk.betaEditTool(roots),
    glob: sdk.betaGlobTool(roots),
    grep: sdk.betaGrepTool(roots),
  };

  async function assertWritable(given: string): Promise<void> {
    // As given, and with every link followed.
    for (const target of [resolve(outputDir, given), await sdk.resolvePath(roots, given)]) {
      // Hooks and config there would run as the harness the next time that it uses git.
      if (relative(outputDir, target).split(sep).some(isGitName)) throw new Error(".git cannot be changed.");
      if (isInside(outputDir, privateDir) && isInside(privateDir.toLowerCase(), target.toLowerCase())) {
        throw new Error("That directory is the harness's own, and cannot be changed.");
      }
    }
  }

  return DEFINITIONS.map((definition) => {
    const { name } = definition;
    const run = async (input: { file_path?: string }) => {
      if (name === "write" || name === "edit") await assertWritable(input.file_path ?? "");
      const toolUse = { type: "tool_use", id: name, name, input } as const;
      const result = await sdkTools[name].run(input, { toolUse, toolUseBlock: toolUse, signal: context.signal });
      if (typeof result === "string") return result;
      return {
        text: `${input.file_path} is attached.`,
        images: attachmentsOf(input.file_path ?? name, result as Anthropic.ContentBlockParam[]),
      };
    };
    return bindTool({ ...definition, run }, context);
  });
}
