import { formatStatus, readStatus } from "../../observe/index.js";
import { savedInvocation } from "../invocation.js";
import { formatSteps, nextSteps } from "../next-steps.js";
import { say } from "../output.js";

export async function status(dir: string, { json }: { json?: boolean }): Promise<void> {
  const found = await readStatus(dir);
  const next = nextSteps(found, savedInvocation(found));
  say(json ? JSON.stringify({ ...found, next }, null, 2) : `${formatStatus(found)}\n\n${formatSteps(next)}`);
}
