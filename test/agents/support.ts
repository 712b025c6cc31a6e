import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, readEvents, runSprint } from "harness-kit";
import { tempDir } from "../support/temp.js";

export const contract = { objective: "Write a greeting", criteria: [{ id: "c1", description: "It greets" }] };

export async function eventsOf(workDir: string, type: string) {
  const events = [];
  for await (const event of readEvents(workDir)) if (event.type === type) events.push(event);
  return events;
}

/** What a stand-in prints in one run, and the shell line that it ends with. */
export interface Run {
  prints: string | object[];
  ends?: string;
}

/** A program called `name` that plays its runs in order, and keeps what each was given. */
export function standIn(runs: Run[], name = "agent") {
  const dir = tempDir();
  for (const [index, { prints, ends = "" }] of runs.entries()) {
    const text = typeof prints === "string" ? prints : prints.map((event) => `${JSON.stringify(event)}\n`).join("");
    writeFileSync(join(dir, `${index}.out`), text);
    writeFileSync(join(dir, `${index}.sh`), ends);
  }
  const script = `#!/bin/sh
n=0; while [ -e "${dir}/$n.args" ]; do n=$((n + 1)); done; run="${dir}/$n"
echo "$@" > "$run.args"; env > "$run.env"; cat > "$run.prompt"; cat "$run.out" && . "$run.sh"`;
  const program = join(dir, name);
  writeFileSync(program, script, { mode: 0o755 });
  const given = (run: number, what: "args" | "env" | "prompt") => readFileSync(join(dir, `${run}.${what}`), "utf8");
  return { dir, program, given };
}

export async function sprint(generator, options = {}) {
  const retry = { retries: 0, minTimeoutMs: 0 };
  const result = await runSprint({
    workDir: tempDir(),
    contract,
    generator,
    evaluator: check(() => true),
    retry,
    ...options,
  });
  return { ...result, notes: (await eventsOf(result.workDir, "note")).map(({ text }) => text) };
}

export const init = (id = "one") => ({ type: "system", subtype: "init", session_id: id });

export const success = (result = "Done.", costUsd = 0.5) => ({
  type: "result",
  subtype: "success",
  result,
  total_cost_usd: costUsd,
});

/** A request that costs $0.40 at list prices. */
export function toolCall(command: string) {
  const content = [{ type: "tool_use", id: command, name: "Bash", input: { command } }];
  return {
    type: "assistant",
    message: { id: command, model: "claude-opus-5-6", usage: { input_tokens: 100_000 }, content },
  };
}

export const usageLimit = (endsInMs: number) => [
  { type: "rate_limit_event", rate_limit_info: { status: "rejected", resetsAt: (Date.now() + endsInMs) / 1000 } },
  { ...success("You've hit your 5-hour limit", 0), is_error: true, api_error_status: 429 },
];
