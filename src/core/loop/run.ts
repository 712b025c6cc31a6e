import type { Redact } from "../secrets.js";
import type { Evidence } from "../workdir/evidence.js";
import type { Session } from "../workdir/session.js";
import type { OutputFiles } from "./files.js";
import type { Settings } from "./options.js";

/** What the steps of one call to `runSprint` share. */
export interface Run {
  settings: Settings;
  session: Session;
  files: OutputFiles;
  evidence: Evidence;
  processDir: string;
  /** Hides API keys. For what the generator must get back otherwise unchanged. */
  scrub: Redact;
  /** The caller's `redact`, and `scrub`. */
  redact: Redact;
}
