import { readFileSync } from "node:fs";
import { tryRead } from "../../core/errors.js";
import type { Usage } from "../../core/usage.js";
import { amount, COUNTS, sumUsage } from "../../models/usage.js";
import type { Environment } from "../../system/process/environment.js";

/** How the notes begin that tell of an agent program's tool calls. The progress display shows these and no others. */
export const TOOL_NOTE = "Tool: ";
export const DENIED_NOTE = "Permission denied: ";

/** Why a program gave up. */
export interface ProgramFailure {
  /** `bad-request`: the provider refuses this conversation, so resuming it would fail again. */
  kind: "credentials" | "usage-limit" | "rate-limit" | "bad-request" | "other";
  message: string;
  /** When a limit ends, in milliseconds since 1970. */
  resetsAt?: number;
}

/** What a decoder is given to report to. */
export interface Listener {
  session: (id: string) => void;
  tool: (call: string) => void;
  denied: (call: string) => void;
  usage: (usage: Usage) => void;
  /** Ends a program that would otherwise go on retrying. */
  stop: (failure: ProgramFailure) => void;
}

/** How a run stands, by the events so far. */
export interface RunState {
  /** The last text that the agent wrote. */
  reply: string;
  isFinished?: boolean;
  /** Which limit of its own made it finish early. */
  cutShort?: string;
  failure?: ProgramFailure;
}

/** Reads one run's output. An event of a kind that it does not know is passed over. */
export interface Decoder<Event> {
  state: RunState;
  read: (event: Event) => void | Promise<void>;
  /** A line of standard error. */
  readLog?: (line: string) => void;
  /** Called a few times a second. */
  poll?: () => void | Promise<void>;
  end?: (exitCode: number | undefined) => void | Promise<void>;
}

/** What a run is for. With no `writable` it is a judge's, which gets no tools. */
export interface Launch {
  /** The working directory, and that of the checkpoint. */
  writable?: [outputDir: string, checkpointDir: string];
  /** The session to resume, and what has been recorded of its spend. */
  session?: { id: string; counted: Usage };
}

/** All that differs from one agent program to the next. */
export interface Preset<Event> {
  title: string;
  program: string;
  /** What a person does about a rejected key. */
  login: string;
  /** Which of the user's variables hold its login, gateway and settings. */
  variables: (env: Environment) => (name: string) => boolean;
  /** `own` are the caller's arguments. The prompt goes on standard input. */
  command: (launch: Launch, own: string[], env: Environment) => { args: string[]; env?: Environment };
  /** Empty folders that its sandbox leaves in the working directory when it is stopped. */
  leftovers?: string[];
  decoder: (listener: Listener, launch: Launch, env: Environment) => Decoder<Event>;
}

export const flag = (name: string, value: string | number | undefined): string[] =>
  value === undefined ? [] : [name, String(value)];

export const listOf = <T>(value: T[] | undefined): T[] => (Array.isArray(value) ? value.filter(Boolean) : []);

/** Turns running totals into what is new since the last, if anything is. */
export function increments(counted: Usage = {}): (total: Usage) => Usage | undefined {
  return (total) => {
    const keys = COUNTS.filter((key) => total[key] !== undefined);
    const added = keys.map((key) => [key, amount(Number((amount(total[key]) - amount(counted[key])).toFixed(10)))]);
    if (added.every(([, value]) => value === 0)) return undefined;
    const usage: Usage = Object.fromEntries(added);
    counted = sumUsage([counted, usage]);
    return usage;
  };
}

/** A tool call as its name and its main argument. */
export function describeCall(name: string | undefined, input: Record<string, unknown> | undefined): string {
  const main = ["command", "file_path", "filePath", "pattern", "url", "query", "description", "path"]
    .map((key) => input?.[key])
    .find((value) => typeof value === "string");
  return [name, main].filter(Boolean).join(" ");
}

const OUT_OF_MONEY = /credit balance|insufficient[_ ]quota|exceeded your current quota|quota exceeded\. check/i;

export function kindOf(status: number | null | undefined, message: string): ProgramFailure["kind"] {
  if (status === 401 || status === 402 || OUT_OF_MONEY.test(message)) return "credentials";
  if (/usage limit/i.test(message)) return "usage-limit";
  if (status === 429) return "rate-limit";
  return status === 400 || status === 413 ? "bad-request" : "other";
}

/** Reads a settings file. One that cannot be read counts as empty, as it does for the program itself. */
export const textIn = (file: string): string => tryRead(() => readFileSync(file, "utf8")) ?? "";

/** What the program's own settings name, such as the variable of a gateway's key. `pattern` captures each name. */
export function namedIn(files: string[], pattern: RegExp): Set<string | undefined> {
  return new Set([...files.map(textIn).join("\n").matchAll(pattern)].map(([, name]) => name));
}
