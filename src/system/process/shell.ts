// Reads shell lines well enough to say what they run and name. It knows the usual forms, and runs nothing.
import type { ProcessOptions } from "./run-process.js";

const WORD = String.raw`(?:"[^"]*"|'[^']*'|\\.|[^\s"'\\;&|()<>\x60])+|>[>|&]?`;
const TOKEN = new RegExp(String.raw`(${WORD})|\|\||[;&|()\n\x60]`, "g");
const SHELL = /(^|\/)(ba|da|z|k)?sh$/;
const NOT_RUN =
  /command not found: (\S+)|([^\s:]+): ((?:command )?not found|No such file or directory|Permission denied)$/gm;

/** One program with its arguments. A redirection, such as ">", is a word too. */
export interface ShellCommand {
  words: string[];
  /** It stands in `$(…)`, so the line uses its output. */
  isCaptured: boolean;
  /** Its output goes to the next command. */
  isPiped: boolean;
}

/** Rewrites a word while it still has its quotes. */
type Expand = (word: string) => string;

const unquoted = (word: string): string => word.replace(/"([^"]*)"|'([^']*)'|\\([ "'])/g, "$1$2$3");

export const quoted = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`;

/** The commands of a line or a script, in order. */
export function commandsIn(line: string, expand: Expand = (word) => word): ShellCommand[] {
  let command: ShellCommand = { words: [], isCaptured: false, isPiped: false };
  const commands = [command];
  for (const { 0: token, 1: word, index } of line.matchAll(TOKEN)) {
    if (word) command.words.push(unquoted(expand(word)));
    else {
      command.isPiped = token === "|";
      command = { words: [], isCaptured: line.startsWith("$(", index - 1), isPiped: false };
      commands.push(command);
    }
  }
  return commands.filter(({ words }) => words.length > 0);
}

/** The words of a call, with those of a shell line in place of the line, also where the line is given to `sh -c`. */
export function wordsOfCall(call: Pick<ProcessOptions, "command" | "args" | "shell">, expand?: Expand): string[] {
  const wordsIn = (line: string): string[] => commandsIn(line, expand).flatMap(({ words }) => words);
  const given = [call.command, ...(call.args ?? [])];
  const words = call.shell ? wordsIn(given.join(" ")) : given;
  const isLine = (index: number): boolean =>
    /^-\w*c$/.test(words[index - 1] ?? "") && words.slice(0, index).some((word) => SHELL.test(word));
  return words.flatMap((word, index) => (isLine(index) ? wordsIn(word) : word));
}

/** The programs that a shell's output says it could not run. */
export function programsNotRun(output: string): { name: string; isMissing: boolean }[] {
  return [...output.matchAll(NOT_RUN)].map(([, inZsh = "", name = inZsh, why]) => ({
    name,
    isMissing: why !== "Permission denied",
  }));
}

/** Every name in a line, also those inside quotes, which may hold a line for another program to run. */
export const namesInLine = (line: string): string[] => commandsInsideQuotes(line).flatMap(({ words }) => words);

/** Like `commandsIn`, but it also reads the text inside quotes as commands. */
export const commandsInsideQuotes = (line: string): ShellCommand[] => commandsIn(line.replace(/["']/g, " "));
