import { isUtf8 } from "node:buffer";
import { readdir, readFile, stat } from "node:fs/promises";
import { join } from "node:path";
import { modelJudge, yesNoJudge } from "../../entries/evaluators.js";
import type { Evaluator, Model } from "../../entries/index.js";

const NOT_THE_WORK = new Set(["node_modules", ".git", ".venv", "__pycache__", ".pytest_cache"]);
const PICTURE = /\.(png|jpe?g|gif|webp|pdf)$/i;
const MAX_FILE_BYTES = 20_000_000;
/** Past this, a judge that has tools reads what it needs rather than being sent everything. */
const MAX_SHOWN_BYTES = 400_000;

/** The same in a repository, where the judge is shown what changed. */
const MAX_SHOWN_IN_REPOSITORY = 100_000;
/** No prompt holds more, so there is no need to read further. */
const MAX_SURVEYED_BYTES = 4_000_000;

interface Survey {
  shown: number;
  bytes: number;
  hidden: string[];
  unseen: string[];
}

/** `ignored` are left out, names and all. */
async function survey(root: string, model: Model, ignored: ReadonlySet<string>): Promise<Survey> {
  const found: Survey = { shown: 0, bytes: 0, hidden: [], unseen: [] };
  const prefixes = [""];
  for (const prefix of prefixes) {
    for (const entry of await readdir(join(root, prefix), { withFileTypes: true }).catch(() => [])) {
      const name = prefix + entry.name;
      if (ignored.has(name) || ignored.has(`${name}/`)) continue;
      if (NOT_THE_WORK.has(entry.name)) found.hidden.push(name);
      else if (entry.isDirectory()) prefixes.push(`${name}/`);
      else if (entry.isFile() && found.bytes <= MAX_SURVEYED_BYTES) {
        const size = await showableSize(join(root, name), model);
        if (size === undefined) found.unseen.push(name);
        else found.shown++;
        found.bytes += size ?? 0;
      }
    }
  }
  return found;
}

async function showableSize(path: string, model: Model): Promise<number | undefined> {
  try {
    if ((await stat(path)).size > MAX_FILE_BYTES) return undefined;
    const bytes = await readFile(path);
    const canShow = PICTURE.test(path) ? model.accepts?.includes("images") : isUtf8(bytes) && !bytes.includes(0);
    return canShow ? bytes.length : undefined;
  } catch {
    return undefined;
  }
}

/** A judge that is shown the output and whatever files the agent wrote, and is told of those it cannot be shown. */
export function fileJudge(model: Model, { asksYesOrNo = false } = {}): Evaluator<unknown> {
  return {
    version: (asksYesOrNo ? yesNoJudge : modelJudge)({ model }).version,
    evaluate: async (submission) => {
      const { outputDir, repository } = submission;
      const found = await survey(outputDir, model, new Set(await repository?.ignored()));
      const isLarge = found.bytes > (repository ? MAX_SHOWN_IN_REPOSITORY : MAX_SHOWN_BYTES);
      const readFiles = isLarge && !asksYesOrNo && model.accepts?.includes("tools");
      const shown = {
        model,
        files: found.shown > 0 && !readFiles ? ["."] : [],
        hide: [...found.hidden, ...found.unseen],
        sources: found.unseen.length > 0 ? { "files of the work that exist, and cannot be shown": found.unseen } : {},
      };
      return (asksYesOrNo ? yesNoJudge(shown) : modelJudge({ ...shown, readFiles })).evaluate(submission);
    },
  };
}
