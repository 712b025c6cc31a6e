import { statSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import type { Model } from "../../core/index.js";
import { commandGenerator } from "../../generators/index.js";
import { commandLine } from "../output.js";

const SCRIPT =
  /^(\s*(?:\w+=\S*\s+)*(?:(?:(?:\S*\/)?(?:node|bun|tsx|python[\d.]*|ruby|perl|php|sh|bash|zsh|pwsh)|npx tsx|deno run|uv run)\s+(?:-\S+\s+)*)?)(?:"([^"$`]+)"|'([^']+)'|([^\s"'$`;&|<>]+))(?=[\s;&|<>]|$)/;

/** A command with its script's path made absolute, since it will run in another directory. Other words are left. */
export function withScriptFromHere(command: string): string {
  const [start = "", lead = "", ...forms] = SCRIPT.exec(command) ?? [];
  const script = forms.find(Boolean) ?? "";
  const hasInterpreter = /(^|\s)[^\s=]+\s+$/.test(lead);
  const isPath = hasInterpreter || /[\\/]/.test(script);
  if (!isPath || resolve(script) === script || !statSync(script, { throwIfNoEntry: false })?.isFile()) return command;
  return lead + commandLine([resolve(script)]) + command.slice(start.length);
}

/** The user typed the command, so it runs as it would at their prompt: in a shell, with their environment. */
export function asTyped(): { shell: true; passEnv: string[] } {
  return { shell: true, passEnv: Object.keys(process.env).filter((name) => /^\w+$/.test(name)) };
}

/** A model's command line as a `Model`. It runs in an empty directory, away from the agent's plan and notes. */
export function commandModel(command: string, processDir: string | undefined): Model {
  return async ({ prompt, signal }) => {
    const outputDir = await mkdtemp(join(tmpdir(), "harness-kit-judge-"));
    const [objective, nothing] = ["Reply to the prompt.", () => {}];
    try {
      const { output } = await commandGenerator(command, { ...asTyped(), input: () => prompt }).generate({
        contract: { objective, criteria: [] },
        handoff: { objective, constraints: [], completed: [], remaining: [], decisions: [], artifacts: [] },
        attempt: 1,
        stepId: "judge",
        outputDir,
        processDir,
        signal,
        recordUsage: nothing,
        note: nothing,
        checkpoint: async () => {},
      });
      return { text: output };
    } finally {
      await rm(outputDir, { recursive: true, force: true });
    }
  };
}
