import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { sha256 } from "../../core/fingerprint.js";
import type { Task } from "../../core/roles.js";
import { type Usage, usageSchema } from "../../core/usage.js";
import { sumUsage } from "../../models/usage.js";
import type { Launch } from "./preset.js";

// The id becomes an argument, so it must not look like a flag.
const schema = z.object({ id: z.string().regex(/^\w[\w-]*$/), counted: usageSchema });

/** Which session of the program a step is in. It is kept by step, so a new attempt starts fresh. */
export class SavedSession {
  current: Launch["session"];
  readonly #path: string | undefined;

  constructor({ logDir, stepId, resumed }: Task<unknown>, program: string) {
    this.#path = logDir && join(logDir, `${program}-session-${sha256(stepId).slice(0, 12)}.json`);
    try {
      if (resumed && this.#path) this.current = schema.parse(JSON.parse(readFileSync(this.#path, "utf8")));
    } catch {
      // With no session the agent goes on from its files and its checkpoint.
    }
  }

  begin(id: string): void {
    if (id !== this.current?.id) this.#save(schema.safeParse({ id, counted: {} }).data);
  }

  count(usage: Usage): void {
    if (this.current) this.#save({ ...this.current, counted: sumUsage([this.current.counted, usage]) });
  }

  forget(): void {
    this.#save(undefined);
  }

  #save(session: Launch["session"]): void {
    this.current = session;
    if (!this.#path) return;
    mkdirSync(dirname(this.#path), { recursive: true, mode: 0o700 });
    writeFileSync(`${this.#path}.new`, JSON.stringify(session ?? {}));
    renameSync(`${this.#path}.new`, this.#path);
  }
}
