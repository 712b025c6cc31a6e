import which from "which";
import * as z from "zod";
import { type Toolset, tool } from "../../core/tool.js";
import { describeOutcome, runProcess } from "../../process/run-process.js";
import { openSandbox, type Shell } from "../../process/sandbox.js";
import type { AgentDirectories } from "./directories.js";
import type { AgentSettings } from "./options.js";

async function openUnrestricted(cwd: string): Promise<Shell> {
  const shell = (await which("bash", { nothrow: true })) ?? true;
  return {
    run: async (command, options) => ({ outcome: await runProcess({ ...options, command, shell, cwd }) }),
    close: async () => {},
  };
}

export function shellTool(
  { shell, allowedDomains = [], env, shellTimeoutMs }: AgentSettings,
  directories: AgentDirectories,
): Toolset {
  const confinement = ` It can write only there and in $TMPDIR, never in .git. Hosts it can reach: ${
    allowedDomains.join(", ") || "none"
  }.`;
  const description = `Runs a command in a new shell in the working directory.${
    shell === "sandboxed" ? confinement : ""
  } Whatever it starts is stopped when it ends, so start a server and test it in one command.`;

  return {
    open: async ({ signal, processDir }) => {
      const options = { env, signal, processDir, timeoutMs: shellTimeoutMs };
      const { run, close } =
        shell === "sandboxed"
          ? await openSandbox({ ...directories, allowedDomains }, options)
          : await openUnrestricted(directories.outputDir);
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
