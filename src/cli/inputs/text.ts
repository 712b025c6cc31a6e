import { readFileSync, statSync } from "node:fs";
import encodingOf from "html-encoding-sniffer";
import { Misuse } from "../output.js";

export const MAX_BYTES = 100 * 1024 * 1024;
const MAX_LINES = 1_000_000;

/** Evens out line ends and outer spaces, so that saving a file again does not change its item. */
export const tidy = (text: string): string => text.replace(/\r\n?/g, "\n").trim();

/** As `tidy`, but text of several lines keeps the indentation of its first, which code needs. */
export function tidyIndented(text: string): string {
  const tidied = tidy(text);
  const before = text.slice(0, text.length - text.trimStart().length);
  return tidied.includes("\n") ? before.split(/[^ \t]/).at(-1) + tidied : tidied;
}

/** A user's file as text: UTF-8, or what its byte order mark says. */
export function decoded(bytes: Buffer, name: string): string {
  const decoder = new TextDecoder(encodingOf(bytes.subarray(0, 3), { defaultEncoding: "UTF-8" }), { fatal: true });
  const advice = `Save it as UTF-8 text${/\.csv$/i.test(name) ? ' (in Excel: "CSV UTF-8")' : ""}.`;
  let text: string;
  try {
    text = decoder.decode(bytes);
  } catch {
    // A guess at another encoding could change a name in silence.
    throw new Misuse(`${name} is not UTF-8 text. ${advice}`);
  }
  if (!text.includes("\0")) return text;
  const line = text.slice(0, text.indexOf("\0")).split("\n").length;
  throw new Misuse(`${name}, line ${line}, has a NUL character, so it is not UTF-8 text. ${advice}`);
}

export const tooLarge = (path: string, limit: string): Misuse =>
  new Misuse(`${path} is over the limit of ${limit}. Split it, or give runBatch its rows one by one.`);

export function textOf(path: string): string {
  if (statSync(path).size > MAX_BYTES) throw tooLarge(path, "100 MiB");
  const text = decoded(readFileSync(path), path).replace(/\r\n?/g, "\n");
  if (text.split("\n", MAX_LINES + 2).length > MAX_LINES + 1) throw tooLarge(path, "a million lines");
  return text;
}
