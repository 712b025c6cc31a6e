import { statSync } from "node:fs";
import { resolve } from "node:path";
import { isSecret } from "../../entries/index.js";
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

/** The user typed the command, so it runs as at their prompt: in a shell, with their environment less its secrets. */
export function asTyped(passEnv: string[] = []): { shell: true; passEnv: string[] } {
  const isHarmless = (name: string): boolean => /^\w+$/.test(name) && !isSecret(name, process.env[name] ?? "");
  const harmless = Object.keys(process.env).filter(isHarmless);
  return { shell: true, passEnv: [...harmless, ...passEnv] };
}
