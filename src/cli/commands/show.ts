import { once } from "node:events";
import { formatStatus, readStatus, writeReport } from "../../entries/observe.js";
import { type ExportOptions, exportResults } from "../../entries/review.js";
import { formatSteps, nextSteps, savedInvocation } from "../next-steps.js";
import { say, warn } from "../output.js";
import { storeFor } from "../store.js";

export async function status(dir: string, { json, all }: { json?: boolean; all?: boolean }): Promise<void> {
  const found = await readStatus(dir, { all, store: await storeFor(dir) });
  const next = nextSteps(found, savedInvocation(found));
  say(json ? JSON.stringify({ ...found, next }, null, 2) : `${formatStatus(found)}\n\n${formatSteps(next)}`);
}

export async function report(dir: string, { out, all }: { out: string; all?: boolean }): Promise<void> {
  await writeReport(dir, { out, all, store: await storeFor(dir) });
  say(`Wrote ${out}`);
}

export async function exportRows(
  dir: string,
  { format, separator, all }: { format: string; separator: string; all?: boolean },
): Promise<void> {
  const options = { format, separator: separator === "tab" ? "\t" : separator, all, onNote: warn } as ExportOptions;
  for await (const text of exportResults(dir, { ...options, store: await storeFor(dir) })) {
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
