import type { Settings } from "../../sprint/options.js";
import type { Evidence } from "../../stores/directory/evidence.js";
import type { Session } from "../../stores/directory/session.js";
import type { OutputFiles } from "../../workspace/output-files.js";
import type { Redact } from "../secrets.js";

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
