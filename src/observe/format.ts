import { printable } from "../core/text.js";
import type { UsageTotal } from "../core/usage.js";

const wholeNumbers = new Intl.NumberFormat("en-US");
const currency = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });

export const count = (number: number): string => wholeNumbers.format(number);

/** Never rounds a real cost down to nothing. */
export function dollars(costUsd: number): string {
  if (costUsd > 0 && costUsd < 0.0001) return "<$0.0001";
  return costUsd > 0 && costUsd < 0.01 ? `$${costUsd.toFixed(4)}` : currency.format(costUsd);
}

/** Tokens with no price, and calls that reported nothing, are not free, so neither is shown as $0.00. */
export function spend({ costUsd, inputTokens, outputTokens }: UsageTotal, maxCostUsd?: number): string {
  const tokens = inputTokens + outputTokens;
  if (costUsd === 0) return tokens > 0 ? `${count(tokens)} tokens` : "no spend reported";
  return `${dollars(costUsd)}${maxCostUsd === undefined ? "" : ` of ${dollars(maxCostUsd)}`}`;
}

export function duration(ms: number): string {
  if (ms < 9950) return `${(ms / 1000).toFixed(1)}s`;
  const seconds = Math.round(ms / 1000);
  const minutes = Math.floor(seconds / 60);
  if (minutes === 0) return `${seconds}s`;
  const padded = (number: number) => String(number % 60).padStart(2, "0");
  return minutes < 60 ? `${minutes}m ${padded(seconds)}s` : `${Math.floor(minutes / 60)}h ${padded(minutes)}m`;
}

/** Text from a user or a model as one short line, which can neither drive a terminal nor pass for a line of ours. */
export function oneLine(text: string, maxLength = 200): string {
  const characters = [
    ...printable(
      text
        .trim()
        .slice(0, maxLength * 4)
        .replace(/\s+/g, " "),
    ),
  ];
  const isCut = characters.length > maxLength || text.trim().length > maxLength * 4;
  return isCut ? `${characters.slice(0, maxLength - 1).join("")}…` : characters.join("");
}

/** An objective as a title, without the sections that a task.md adds below it. */
export function titleOf(objective: string, maxLength?: number): string {
  return oneLine(objective.trim().split(/\n\n#{1,6} /, 1)[0] as string, maxLength);
}

/** One word of a command that a person will paste into a shell. */
export function shellWord(word: string): string {
  if (/^[\w@%+=:,./-]+$/.test(word)) return word;
  return process.platform === "win32" ? `"${word.replaceAll('"', '""')}"` : `'${word.replaceAll("'", "'\\''")}'`;
}
