import { isAbsolute, relative } from "node:path";

/** The command was given something that it cannot use. The message is printed as it is, with no stack. */
export class Misuse extends Error {
  override readonly name = "Misuse";
}

/** `accepted` ends a run as `passed` does: a person has said that the work will do. */
export const EXIT = { passed: 0, accepted: 0, failed: 1, misuse: 2, paused: 3, killed: 130 } as const;

const UNPRINTABLE = /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu;

/** Escapes what could drive a terminal. The escapes are JSON's own, so printed JSON stays valid. */
const line = (text: string): string =>
  `${text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`)}\n`;

export function say(text: string): void {
  process.stdout.write(line(text));
}

export function warn(text: string): void {
  process.stderr.write(line(text));
}

/** Where words for a person go: with --json, standard output holds nothing else. */
export const teller = (json: boolean | undefined): typeof say => (json ? warn : say);

/** Prints the parts that are there, with an empty line before each. */
export function sayParagraphs(...parts: (string | false | undefined)[]): void {
  for (const part of parts) if (part) say(`\n${part}`);
}

/** A command as it would be typed into a shell. */
export function commandLine(words: string[]): string {
  const quoted = (word: string) =>
    process.platform === "win32" ? JSON.stringify(word).replaceAll("\\\\", "\\") : `'${word.split("'").join("'\\''")}'`;
  return words.map((word) => (/^[\w@%+=:,./-]+$/.test(word) ? word : quoted(word))).join(" ");
}

/** A call of harness-kit for a person to type, with npx if that is how it was started. */
export function ownCommand(...args: string[]): string {
  const isLocal = /[\\/]node_modules[\\/]\.bin[\\/]/.test(process.argv[1] ?? "") || process.env.npm_command === "exec";
  return commandLine([...(isLocal ? ["npx"] : []), "harness-kit", ...args]);
}

/** A path from the current directory, if it is below that and cannot be taken for a flag. */
export function shortPath(path: string): string {
  const below = relative(process.cwd(), path) || ".";
  return /^(\.\.|-)/.test(below) || isAbsolute(below) ? path : below;
}
