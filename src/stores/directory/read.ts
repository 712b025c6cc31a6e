import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import type { SprintEvent } from "../../core/journal/events.js";
import { JOURNAL } from "../../files/work-dir.js";
import { readJournal } from "./journal/reader.js";
import { assertNoContent } from "./layout.js";

export const hasJournal = (workDir: string): boolean => existsSync(join(workDir, JOURNAL));

/** Whether a project runs this sprint. Its journal is beside the directory of its sprints. */
export const isProjectSprint = (workDir: string): boolean =>
  /[\\/]harness-kit[\\/]sprints[\\/][^\\/]+$/.test(workDir) && hasJournal(join(workDir, "../.."));

/** The verified events above `after`. It takes no lock. Throws `STATE_DAMAGED` for views with no journal. */
export async function* eventsIn(workDir: string, after = 0): AsyncGenerator<SprintEvent> {
  for (let look = 0; ; look++) {
    let isEmpty = true;
    for await (const { event } of readJournal(join(workDir, JOURNAL))) {
      isEmpty = false;
      if (event.seq > after) yield event;
    }
    if (!isEmpty || !existsSync(workDir) || !statSync(workDir).isDirectory()) return;
    try {
      assertNoContent(workDir);
      return;
    } catch (error) {
      // A sprint may have started, and written its views, since the first look.
      if (look > 0) throw error;
    }
  }
}
