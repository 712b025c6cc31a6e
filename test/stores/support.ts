import { afterAll, beforeAll } from "vitest";
import { initdb, startPostgres } from "../support/postgres.js";
import { prerequisite } from "../support/prerequisite.js";

export const hasPostgres = prerequisite("Postgres", initdb !== null, "Install it, so that initdb is on the PATH.");

/** One server for a suite. */
export function usePostgres() {
  const server = {};
  beforeAll(async () => void Object.assign(server, await startPostgres()));
  afterAll(() => server.stop?.());
  return server;
}

export async function collect(events) {
  const all = [];
  for await (const event of events) all.push(event);
  return all;
}
