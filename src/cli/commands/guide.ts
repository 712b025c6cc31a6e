import { guideSprint } from "../../index.js";
import { shortPath } from "../next-steps.js";
import { say } from "../output.js";
import { sprintIn, userName } from "./answer.js";

export async function guide(
  dir: string,
  note: string,
  { item, by = userName() }: { item?: string; by?: string },
): Promise<void> {
  const workDir = await sprintIn(dir, item, "guide");
  await guideSprint(workDir, note, { by });
  say(
    `Left the note for ${item ?? shortPath(workDir)}. The agent gets it at its next turn, or else in its next attempt.`,
  );
}
