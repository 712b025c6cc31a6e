import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { HarnessError } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import { type Ending, FORMAT_VERSION, type SprintEvent } from "../core/journal/events.js";
import type { Session } from "../core/journal/journal.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../core/journal/state.js";
import type { InStore } from "../core/store.js";
import { parseOptions } from "../core/validate.js";
import { errorIdOf } from "../stores/batch-ids.js";
import type { DirectorySession } from "../stores/directory/directory-log.js";
import { encodeLine } from "../stores/directory/journal-file.js";
import { unwritable } from "../stores/directory/layout.js";
import { replaceJournal } from "../stores/directory/takeover.js";
import { stateView } from "../stores/directory/views/views.js";
import { writeView } from "../stores/directory/views/write.js";
import type { StoreLog } from "../stores/store-log.js";
import { namesIn, removeTree } from "../system/files/tree.js";
import { CONTENT, PRIVATE_FILE } from "../system/files/work-dir.js";
import { openExisting, placeOf } from "./place.js";

function eventsToKeep(state: SprintState): [SprintEvent, SprintEvent] {
  const { sprintId, identity, attempts, usage, best } = state;
  return [
    {
      seq: 1,
      time: state.startedAt,
      activeMs: 0,
      type: "sprint-started",
      formatVersion: FORMAT_VERSION,
      sprintId,
      identity,
      id: state.id,
    },
    {
      seq: 2,
      time: state.updatedAt,
      activeMs: state.activeMs,
      type: "purged",
      ending: state.ending as Ending,
      attempts,
      usage,
      outputHash: best && fingerprintOf(best.output),
      snapshot: best?.snapshot,
    },
  ];
}

function journalOf([started, purged]: [SprintEvent, SprintEvent]): string {
  const first = encodeLine(started, "");
  return first.text + encodeLine(purged, first.checksum).text;
}

async function purgeDirectory(session: DirectorySession): Promise<void> {
  const directory = session.log.workDir;
  try {
    let { state } = session;
    if (!state.purged) {
      const events = eventsToKeep(state);
      await session.log.stopWriting();
      // The journal first, or a crash would leave one that rebuilds the views.
      await replaceJournal(
        directory,
        () => session.assertOwner(),
        (path) => writeFile(path, journalOf(events), { mode: PRIVATE_FILE }),
      );
      state = events.reduce(applyEvent, BLANK_STATE);
    }
    const content = namesIn(directory).filter((name) => CONTENT.test(name));
    await Promise.all(content.map((name) => removeTree(join(directory, name))));
    writeView(directory, stateView(state));
  } catch (error) {
    throw unwritable(directory, error);
  }
}

const optionsSchema = z.strictObject({ store: z.unknown().optional(), root: z.unknown().optional() });

/**
 * Deletes a finished sprint's content for good, and keeps its status, hashes and usage, so that it is not redone:
 * `runBatch` skips it, and `runSprint` throws `SPRINT_PURGED`. An `outputDir` of your own is left alone. If it is
 * interrupted, call it again. Throws `WRONG_STATUS` unless the sprint is `passed`, `accepted` or `failed`.
 * With `store`, `sprint` is an id: a sprint's, or with `root` that of a batch's item.
 */
export async function purgeSprint(sprint: string | InStore, options: Partial<Omit<InStore, "id">> = {}): Promise<void> {
  const where = parseOptions("purgeSprint", optionsSchema, options);
  const place = placeOf("purgeSprint", (where.store ?? where.root) ? { ...where, id: sprint } : sprint);
  const { name, workDir, store, id } = place;
  const session = await openExisting(place, ({ ending }) => {
    if (ending && ending.status !== "paused") return;
    const advice = ending?.reason === "needs-human" ? "Accept or reject it first." : "Run it to its end first.";
    throw new HarnessError("WRONG_STATUS", `${name} is not finished, so purging it would lose work. ${advice}`);
  });
  try {
    if (workDir) await purgeDirectory(session as DirectorySession);
    else if (!session.state.purged) await (session as Session<StoreLog>).log.replace(eventsToKeep(session.state));
    // A batch's note of an error can quote content.
    await store?.delete(errorIdOf(id as string));
  } finally {
    await session.close();
  }
}
