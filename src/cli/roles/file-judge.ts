import { isUtf8 } from "node:buffer";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import type { Evaluator, Model } from "../../core/index.js";
import { modelJudge } from "../../evaluators/index.js";

const NOT_THE_WORK = new Set(["node_modules", ".git", ".venv", "__pycache__", ".pytest_cache"]);
const PICTURE = /\.(png|jpe?g|gif|webp|pdf)$/i;
const MAX_FILE_BYTES = 20_000_000;
/** Past this, a judge that has tools reads what it needs rather than being sent everything. */
const MAX_SHOWN_BYTES = 400_000;

interface Survey {
  shown: number;
  bytes: number;
  hidden: string[];
  unseen: string[];
}

async function survey(root: string, model: Model, found: Survey, prefix = ""): Promise<Survey> {
  for (const entry of await readdir(join(root, prefix), { withFileTypes: true })) {
    const name = prefix + entry.name;
    if (NOT_THE_WORK.has(entry.name)) found.hidden.push(name);
    else if (entry.isDirectory()) await survey(root, model, found, `${name}/`);
    else if (entry.isFile()) {
      const { size } = await stat(join(root, name));
      const bytes = size <= MAX_FILE_BYTES ? await readFile(join(root, name)) : undefined;
      const isText = bytes && isUtf8(bytes) && !bytes.includes(0) && !PICTURE.test(name);
      if (isText || (bytes && PICTURE.test(name) && model.accepts?.includes("images"))) {
        found.shown++;
        found.bytes += size;
      } else found.unseen.push(name);
    }
  }
  return found;
}

/** A judge that is shown the output and whatever files the agent wrote, and is told of those it cannot be shown. */
export function fileJudge(model: Model): Evaluator<unknown> {
  return {
    evaluate: async (submission) => {
      const found = await survey(submission.outputDir, model, { shown: 0, bytes: 0, hidden: [], unseen: [] });
      const readFiles = found.bytes > MAX_SHOWN_BYTES && model.accepts?.includes("tools");
      const judge = modelJudge({
        model,
        readFiles,
        files: found.shown > 0 && !readFiles ? ["."] : [],
        hide: [...found.hidden, ...found.unseen],
        sources: found.unseen.length > 0 ? { "files of the work that exist, and cannot be shown": found.unseen } : {},
      });
      return judge.evaluate(submission);
    },
  };
}
