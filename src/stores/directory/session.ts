import { dirname } from "node:path";
import { firstEvent, type Session, type SessionOptions } from "../../core/journal/session.js";
import { syncDirectory } from "../../files/durable.js";
import { type DirectoryLog, lockDirectory } from "./journal/directory-journal.js";
import { unwritable } from "./layout.js";
import { copyToNextOutputDir, finishTakeOver, needsFencing, removeEarlierOutputDirs } from "./takeover.js";

export type DirectorySession = Session<DirectoryLog>;

async function completeTakeOver(session: DirectorySession): Promise<void> {
  const { workDir } = session.log;
  const isWhole = await copyToNextOutputDir(workDir, session.state.takeovers, () => session.assertOwner());
  await session.commit({ type: "taken-over" });
  if (isWhole) await removeEarlierOutputDirs(workDir, session.state.takeovers);
  finishTakeOver(workDir);
}

/** Takes a work directory, and starts a sprint in it if it has none. */
export async function openDirectory(workDir: string, options: SessionOptions): Promise<DirectorySession> {
  const session = await lockDirectory(workDir, options);
  try {
    if (session.state.seq === 0) {
      // The parent is not ours, and we may not be allowed to open it.
      const parentSynced = syncDirectory(dirname(workDir)).catch(() => {});
      // Durable before any view exists, since views with no journal mean damage.
      await Promise.all([session.commit(firstEvent(options.start)), syncDirectory(workDir), parentSynced]);
    }
    if (needsFencing(workDir)) await completeTakeOver(session);
    return session;
  } catch (error) {
    await session.close();
    throw unwritable(workDir, error);
  }
}
