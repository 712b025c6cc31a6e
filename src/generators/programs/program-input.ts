import { join } from "node:path";
import type { Task } from "../../core/roles.js";
import { bullets, FENCE_RULE, fence, paragraphs, section } from "../../models/fence.js";
import { renderTask } from "../task-prompt.js";

/** A task as an agent program reads it on standard input. */
export function asPrompt(task: Task<unknown>, sources: Record<string, string>, checkpointFile: string): string {
  const { previous, evidenceDir, resumed } = task;
  const attachments = new Set(previous?.review.items.flatMap((item) => item.attachments ?? []));
  return `${paragraphs(
    `Do the task below. Put any files that you make in the current directory. ${FENCE_RULE}`,
    section("Sources", paragraphs(...Object.entries(sources).map(([name, text]) => fence("source", text, name)))),
    renderTask(task),
    evidenceDir &&
      section("Files that came with the review", bullets([...attachments].map((name) => join(evidenceDir, name)))),
    resumed && "This attempt was interrupted. Look at the files that are there, and go on from what is completed.",
    section(
      "Saving progress",
      `After each finished step, update the JSON file ${checkpointFile}: completed and remaining (lists of strings), ` +
        "nextStep (a string), decisions (a list of { decision, reason }) and artifacts (a list of { path, note }). " +
        "If you are interrupted, that file and your own files are all that is kept.",
    ),
  )}\n`;
}

/** The same for a script. */
export function asJson(task: Task<unknown>, sources: Record<string, string>, checkpointFile: string): string {
  const { contract, attempt, handoff, previous, guidance, outputDir, stepId, resumed, evidenceDir } = task;
  const fields = { contract, attempt, handoff, previous, guidance, outputDir, stepId, resumed, evidenceDir };
  return `${JSON.stringify({ ...fields, sources, checkpointFile })}\n`;
}
