import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { HarnessError } from "../core/errors.js";
import { fingerprintOf } from "../core/fingerprint.js";
import { type Ending, FORMAT_VERSION, type SprintEvent } from "../core/journal/events.js";
import { applyEvent, BLANK_STATE, type SprintState } from "../core/journal/state.js";
import { parseOptions, pathSchema } from "../core/validate.js";
import type { DirectorySession } from "../stores/directory/directory-log.js";
import { encodeLine } from "../stores/directory/journal-file.js";
import { unwritable } from "../stores/directory/layout.js";
import { replaceJournal } from "../stores/directory/takeover.js";
import { stateView } from "../stores/directory/views/views.js";
import { writeView } from "../stores/directory/views/write.js";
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

/**
 * Deletes a finished sprint's content for good, and keeps its status, hashes and usage, so that it is not redone:
 * `runBatch` skips it, and `runSprint` throws `SPRINT_PURGED`. An `outputDir` of your own is left alone. If it is
 * interrupted, call it again. Throws `WRONG_STATUS` unless the sprint is `passed`, `accepted` or `failed`.
 */
export async function purgeSprint(workDir: string): Promise<void> {
  const place = placeOf("purgeSprint", parseOptions("purgeSprint", pathSchema, workDir, "workDir"));
  const session = (await openExisting(place, ({ ending }) => {
    if (ending && ending.status !== "paused") return;
    throw new HarnessError(
      "WRONG_STATUS",
      `${workDir} is not finished, so purging it would lose work. Run it to its end first.`,
    );
  })) as DirectorySession;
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
  } finally {
    await session.close();
  }
}
