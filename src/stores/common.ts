import { hostname } from "node:os";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import type { ListedSprint, SprintOwner, SprintQuery, StoredStatus } from "../core/store.js";
import { parseOptions, show, wholeNumber } from "../core/validate.js";

const querySchema = z.strictObject({
  status: z.enum(["running", "interrupted", "ready", "paused", "passed", "accepted", "failed"]).optional(),
  reason: z.string().optional(),
  prefix: z.string().optional(),
  limit: wholeNumber(0).optional(),
  offset: wholeNumber(0).optional(),
});

export function checkedQuery(query: SprintQuery = {}): SprintQuery {
  return parseOptions("list", querySchema, query) as SprintQuery;
}

export function listed(
  id: string,
  { status, reason }: StoredStatus,
  hasOwner: boolean,
  updatedAt: string,
): ListedSprint {
  return {
    id,
    status: status === "running" && !hasOwner ? "interrupted" : status,
    ...(reason && { reason }),
    updatedAt,
  };
}

export function matching(sprints: ListedSprint[], query: SprintQuery | undefined): ListedSprint[] {
  const { status, reason, prefix = "", limit = Infinity, offset = 0 } = checkedQuery(query);
  const matches = (sprint: ListedSprint) =>
    (!status || sprint.status === status) && (!reason || sprint.reason === reason) && sprint.id.startsWith(prefix);
  return sprints.filter(matches).slice(offset, offset + limit);
}

export const thisOwner = (): SprintOwner => ({ host: hostname(), pid: process.pid, since: new Date().toISOString() });

export function inUse(id: string, owner: SprintOwner | undefined): HarnessError {
  const who = owner ? ` by process ${owner.pid} on ${owner.host}, since ${owner.since}` : "";
  const advice = "Wait for it to finish, or follow it with streamSprint.";
  return new HarnessError("WORKDIR_LOCKED", `The sprint ${show(id)} is in use${who}. ${advice}`);
}

export function leaseLost(id: string): HarnessError {
  return new HarnessError(
    "WORKDIR_LOCKED",
    `The sprint ${show(id)} has passed to another owner or was deleted, so nothing more was saved from here. ` +
      "Use readSprint to see where it stands.",
  );
}
