import { createReadStream, existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { text } from "node:stream/consumers";
import * as z from "zod";
import { HarnessError, messageOf } from "../../core/errors.js";
import { parseOptions } from "../../core/validate.js";
import { PRIVATE_FILE } from "../../system/files/work-dir.js";
import { readTarget, type Target, type ViewOptions, viewOptionsShape, type Where } from "../target.js";
import { batchPage } from "./batch-page.js";
import { projectPage } from "./project-page.js";
import { sprintPage } from "./sprint-page.js";

/** The options of `writeReport`. */
export interface ReportOptions extends ViewOptions {
  /** The file to write. Its directory is created if need be. A file that is there is replaced only if it is a report. */
  out: string;
}

const optionsSchema = z.strictObject(
  { out: z.string({ error: "use the path of a file" }).min(1), ...viewOptionsShape },
  { error: "use { out }" },
);

function pageOf(target: Target): Promise<string> {
  if (target.kind === "batch") return batchPage(target);
  if (target.kind === "project") return projectPage(target.record);
  return sprintPage(target.record, { workDir: target.dir, store: target.store });
}

/** A wrong `out` must not overwrite a journal, or the index.html that the agent made. */
async function holdsOtherWork(path: string): Promise<boolean> {
  const head = existsSync(path) ? await text(createReadStream(path, { end: 199 })) : "";
  return head !== "" && !head.includes('<meta name="generator" content="harness-kit">');
}

/**
 * Writes one self-contained HTML file on the sprint, project or batch in `dir`, which it only reads, also during a
 * run. Throws as `readStatus` does, before it writes anything, and `INVALID_OPTIONS` if `out` cannot be used.
 */
export async function writeReport(dir: Where, options: ReportOptions): Promise<void> {
  const given = parseOptions("writeReport", optionsSchema, options);
  const out = resolve(given.out);
  const page = await pageOf(await readTarget("writeReport", dir, given));
  try {
    if (await holdsOtherWork(out)) throw new Error("it is there already, and is not a report; choose another name");
    await mkdir(dirname(out), { recursive: true });
    // The report is as private as the work that it quotes.
    await writeFile(out, page, { mode: PRIVATE_FILE });
  } catch (cause) {
    throw new HarnessError("INVALID_OPTIONS", `Cannot write ${out}: ${messageOf(cause)}.`, { cause });
  }
}
