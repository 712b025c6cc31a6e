import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { SprintState } from "../../core/journal/state.js";
import { parseOptions } from "../../core/validate.js";
import { pathSchema } from "../../sprint/options.js";
import { noSprint } from "../../sprint/read-sprint.js";
import { JOURNAL } from "./layout.js";
import { Session } from "./session.js";

/** Takes a work directory that must already hold a sprint. */
export function openExisting(
  functionName: string,
  workDir: string,
  admit: (state: SprintState) => void,
): Promise<Session> {
  const directory = resolve(parseOptions(functionName, pathSchema, workDir, "workDir"));
  if (!existsSync(join(directory, JOURNAL))) throw noSprint(directory);
  return Session.open(directory, {
    admit: (state) => {
      if (state.sprintId === "") throw noSprint(directory);
      admit(state);
    },
  });
}
