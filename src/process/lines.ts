import { StringDecoder } from "node:string_decoder";

/** A longer line is dropped, so that a program that never ends one cannot fill the memory. */
const MAX_LINE_LENGTH = 32 * 1024 * 1024;

/** Gives a function that takes a stream's chunks. Call it with none at the end, for a last line that has no line end. */
export function splitLines(onLine: (line: string) => void): (chunk?: Buffer) => void {
  const decoder = new StringDecoder();
  let line: string | undefined = "";
  return (chunk) => {
    const parts = (chunk ? decoder.write(chunk) : `${decoder.end()}\n`).split("\n");
    for (const [index, part] of parts.entries()) {
      line = line === undefined || line.length > MAX_LINE_LENGTH ? undefined : line + part;
      if (index === parts.length - 1) return;
      if (line) onLine(line);
      line = "";
    }
  };
}
