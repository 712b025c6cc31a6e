import type { Limits } from "../entries/index.js";

/** Who makes the work and who judges it, where no config says. */
export interface RoleFlags {
  agent?: string;
  /** False after --no-judge. */
  judge?: string | false;
  check?: string[];
  model?: string;
  judgeModel?: string;
  baseUrl?: string;
  /** Whether the model that does the work gets file tools. */
  tools?: boolean;
  passEnv?: string[];
  /** False after --no-wait. */
  wait?: boolean;
  maxCost?: number;
  maxTokens?: number;
}

/** The flags of every command that does work. */
export interface WorkFlags extends RoleFlags {
  dir?: string;
  maxAttempts?: number;
  stallAfter?: number;
  maxMinutes?: number;
  ask?: boolean;
  approval?: boolean;
  takeOver?: boolean;
  json?: boolean;
}

/** How a batch reads the rows of a table. */
export interface InputFlags {
  id?: string;
  columns?: string[];
  outputColumn?: string;
}

export interface SchemaFlags {
  schema?: string;
  except?: string[];
  locale?: string;
}

export interface ProtectFlags {
  protect?: string[];
  allow?: string[];
}

/** Leaves out the flags that were not given, so that spreading the result over a config keeps the config's values. */
export function given<T extends object>(values: T): Partial<T> {
  return Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;
}

export function capsOf({ maxCost, maxTokens, maxMinutes }: WorkFlags): Limits {
  return given({ maxCostUsd: maxCost, maxTokens, maxDurationMs: maxMinutes && maxMinutes * 60_000 });
}

export const attemptLimitsOf = ({ maxAttempts, stallAfter }: WorkFlags): Limits => given({ maxAttempts, stallAfter });

export const policyOf = ({ ask, approval, takeOver }: WorkFlags) =>
  given({ onExhausted: ask ? ("ask" as const) : undefined, approval, takeOver });

/** The limits of a sprint that the flags set. */
export const limitsOf = (flags: WorkFlags): Limits => ({ ...attemptLimitsOf(flags), ...capsOf(flags) });

export const userName = (): string | undefined => process.env.USER ?? process.env.USERNAME;

/** Names the database. It is not DATABASE_URL, which an app sets for its own data. */
export const STORE_VARIABLE = "HARNESS_KIT_POSTGRES_URL";
