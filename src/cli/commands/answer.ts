import { type Answer, answerSprint } from "../../index.js";
import { readStatus, type Status } from "../../observe/index.js";
import { savedInvocation } from "../invocation.js";
import { Misuse } from "../misuse.js";
import { formatSteps, nextSteps, shortPath } from "../next-steps.js";
import { ownCommand, say } from "../output.js";

const DONE = {
  accept: "Accepted",
  reject: "Rejected",
  retry: "Granted one more attempt to",
  edit: "Took your version of",
  confirm: "Confirmed",
};

function waitingIn(status: Status, id: string | undefined): string {
  if (status.kind !== "batch" && id !== undefined)
    throw new Misuse(`--item is for a batch, and this is a ${status.kind}.`);
  if (status.kind === "sprint") return status.dir;
  const look = `To see what is: ${ownCommand("status", shortPath(status.dir))}`;
  if (status.kind === "project") {
    if (status.current?.reason === "needs-human") return status.current.dir;
    throw new Misuse(`Nothing in ${status.dir} is waiting for an answer (${status.status}).`);
  }
  if (id === undefined) throw new Misuse(`This is a batch, so add --item with the id of one that is waiting. ${look}`);
  const workDir = status.open.find((item) => item.id === id && item.reason === "needs-human")?.workDir;
  if (!workDir) throw new Misuse(`No item ${JSON.stringify(id)} is waiting for an answer. ${look}`);
  return workDir;
}

export async function answer(
  dir: string,
  decision: Answer["decision"],
  { note, item, by = process.env.USER ?? process.env.USERNAME }: { note?: string; item?: string; by?: string },
): Promise<void> {
  const workDir = waitingIn(await readStatus(dir), item);
  await answerSprint(workDir, { decision, by, note });
  const after = await readStatus(dir);
  say(`${DONE[decision]} ${item ?? shortPath(workDir)}.\n\n${formatSteps(nextSteps(after, savedInvocation(after)))}`);
}
