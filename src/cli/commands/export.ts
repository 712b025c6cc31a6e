import { once } from "node:events";
import { type ExportOptions, exportResults } from "../../review/index.js";
import { say } from "../output.js";

export async function exportRows(
  dir: string,
  { format, separator }: { format: string; separator: string },
): Promise<void> {
  const options = { format, separator: separator === "tab" ? "\t" : separator } as ExportOptions;
  for await (const text of exportResults(dir, options)) {
    // A file gets the text as it is. A terminal must not be driven by it.
    if (process.stdout.isTTY) say(text.replace(/\r?\n$/, ""));
    else if (!process.stdout.write(text)) {
      const failure: NodeJS.ErrnoException | undefined = await once(process.stdout, "drain").then(
        () => undefined,
        (error) => error,
      );
      // The reader has seen enough, as `head` does. A full disk, though, must not pass for a whole export.
      if (failure?.code === "EPIPE") return;
      if (failure) throw failure;
    }
  }
}
