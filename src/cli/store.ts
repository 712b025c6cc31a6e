import { existsSync } from "node:fs";
import { isInStore } from "../entries/review.js";
import { type PostgresPool, postgresStore, type SprintStore } from "../entries/stores.js";
import { STORE_VARIABLE } from "./flags.js";
import { Misuse } from "./output.js";

type Pg = { default: { Pool: new (options: object) => PostgresPool } };

/** The store that the environment names, if any. No message quotes the URL. */
export async function storeFromEnvironment(): Promise<SprintStore | undefined> {
  const connectionString = process.env[STORE_VARIABLE];
  if (!connectionString) return undefined;
  if (!/^postgres(ql)?:\/\//.test(connectionString)) {
    throw new Misuse(`${STORE_VARIABLE} is no Postgres URL. Write postgres://USER@HOST:PORT/DATABASE, or unset it.`);
  }
  const pg: Pg = await import("pg" as string).catch((error) => {
    if (error.code !== "ERR_MODULE_NOT_FOUND") throw error;
    throw new Misuse(`${STORE_VARIABLE} is set, and that needs the package pg beside harness-kit. Run: npm install pg`);
  });
  return postgresStore(new pg.default.Pool({ connectionString, application_name: "harness-kit" }));
}

/** The store in which to look for `name`. A fix or a project is always a directory, so those stay within reach. */
export async function storeFor(name: string): Promise<SprintStore | undefined> {
  const store = await storeFromEnvironment();
  return store && (!existsSync(name) || (await isInStore(store, name))) ? store : undefined;
}
