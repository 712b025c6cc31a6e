// The file tools are a beta part of the Anthropic SDK, and change between its minor releases. They call no API.

import { relative, resolve, sep } from "node:path";
import type Anthropic from "@anthropic-ai/sdk";
import which from "which";
import * as z from "zod";
import type { ModelAttachment } from "../../core/model.js";
import { isInside } from "../../core/paths.js";
import { type ToolContext, type Toolset, tool } from "../../core/tool.js";
import type { BuiltInTool } from "../../models/toolbox.js";
import { isGitName } from "../../system/files/tree.js";
import { describeOutcome, runProcess } from "../../system/process/run-process.js";
import { openSandbox, type Shell } from "../../system/process/sandbox.js";
import type { AgentLogs } from "./logs.js";
import type { AgentSettings } from "./options.js";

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
export async function fileTools({ outputDir, handoffDir, privateDir }: AgentLogs): Promise<BuiltInTool[]> {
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
    // The path is checked as it was given, and again with every link followed.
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
    const run = async (input: { file_path?: string }, { signal }: ToolContext) => {
      if (name === "write" || name === "edit") await assertWritable(input.file_path ?? "");
      const toolUse = { type: "tool_use", id: name, name, input } as const;
      const result = await sdkTools[name].run(input, { toolUse, toolUseBlock: toolUse, signal });
      if (typeof result === "string") return result;
      const images = attachmentsOf(input.file_path ?? name, result as Anthropic.ContentBlockParam[]);
      return { text: `${input.file_path} is attached.`, images };
    };
    return { ...definition, run };
  });
}

async function openUnrestricted(cwd: string): Promise<Shell> {
  const shell = (await which("bash", { nothrow: true })) ?? true;
  return {
    run: async (command, options) => ({ outcome: await runProcess({ ...options, command, shell, cwd }) }),
    close: async () => {},
  };
}

export function shellTool(settings: AgentSettings, { outputDir, privateDir }: AgentLogs): Toolset {
  const { shell, allowedDomains = [], env, shellTimeoutMs } = settings;
  const hosts = allowedDomains.join(", ") || "none";
  const confinement = ` It can write only there and in $TMPDIR, never in .git. Hosts it can reach: ${hosts}.`;
  const description =
    `Runs a command in a new shell in the working directory.${shell === "sandboxed" ? confinement : ""} ` +
    "Whatever it starts is stopped when it ends, so start a server and test it in one command.";

  return {
    open: async ({ signal, processDir }) => {
      const options = { env, signal, processDir, timeoutMs: shellTimeoutMs };
      const { run, close } =
        shell === "sandboxed"
          ? await openSandbox({ outputDir, privateDir, allowedDomains }, options)
          : await openUnrestricted(outputDir);
      const bash = tool({
        name: "bash",
        description,
        input: z.object({ command: z.string().min(1) }),
        run: async ({ command }) => {
          const { outcome, notice } = await run(command, options);
          // The exit status comes first, so that it survives when long output is cut.
          return [`The command ${describeOutcome(outcome)}.`, notice, outcome.output].filter(Boolean).join("\n");
        },
      });
      return { tools: [bash], close };
    },
  };
}
