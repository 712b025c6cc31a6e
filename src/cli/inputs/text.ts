import { readFileSync, statSync } from "node:fs";
import encodingOf from "html-encoding-sniffer";
import { Misuse } from "../output.js";

const MAX_MIB = 100;

/** Evens out line ends and outer spaces, so that saving a file again does not change its item. */
export const tidy = (text: string): string => text.replace(/\r\n?/g, "\n").trim();

/** A user's file as text: UTF-8, or what its byte order mark says. */
export function decoded(bytes: Buffer, name: string): string {
  try {
    const encoding = encodingOf(bytes.subarray(0, 3), { defaultEncoding: "UTF-8" });
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
    if (!text.includes("\0")) return text;
  } catch {
    // A guess at another encoding could change a name in silence.
  }
  const inExcel = /\.csv$/i.test(name) ? ' (in Excel: "CSV UTF-8")' : "";
  throw new Misuse(`${name} is not UTF-8 text. Save it as that${inExcel}.`);
}

export function textOf(path: string): string {
  if (statSync(path).size > MAX_MIB * 1024 * 1024) {
    throw new Misuse(`${path} is over the limit of ${MAX_MIB} MiB. Split it, or give runBatch its rows one by one.`);
  }
  return decoded(readFileSync(path), path).replace(/\r\n?/g, "\n");
}
