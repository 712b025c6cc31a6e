import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import type { SprintState } from "../journal/state.js";
import { pathSchema } from "../loop/options.js";
import { noSprint } from "../read-sprint.js";
import { parseOptions } from "../validate.js";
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
