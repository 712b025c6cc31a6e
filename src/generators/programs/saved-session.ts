import { mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as z from "zod";
import { tryRead } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import type { Task } from "../../core/roles.js";
import { type Usage, usageSchema } from "../../core/usage.js";
import { sumUsage } from "../../models/usage.js";
import { writeWhole } from "../../system/files/durable.js";
import { PRIVATE_DIRECTORY } from "../../system/files/work-dir.js";
import type { Launch } from "./preset.js";

// The id becomes an argument, so it must not look like a flag.
const schema = z.object({ id: z.string().regex(/^\w[\w-]*$/), counted: usageSchema });

/** Which session of the program a step is in. It is kept by step, so a new attempt starts fresh. */
export class SavedSession {
  current: Launch["session"];
  readonly #path: string | undefined;

  constructor({ logDir, stepId, resumed }: Task<unknown>, program: string) {
    const path = logDir && join(logDir, `${program}-session-${sha256(stepId).slice(0, 12)}.json`);
    this.#path = path;
    // With no session the agent goes on from its files and its checkpoint.
    if (resumed && path) this.current = tryRead(() => schema.parse(JSON.parse(readFileSync(path, "utf8"))));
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
    mkdirSync(dirname(this.#path), { recursive: true, mode: PRIVATE_DIRECTORY });
    writeWhole(this.#path, JSON.stringify(session ?? {}), { flush: false });
  }
}
