import { existsSync, readFileSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf } from "../../core/errors.js";
import type { StoreMessage } from "../../core/store.js";
import { syncDirectory, syncFile } from "../../system/files/durable.js";
import { namesIn } from "../../system/files/tree.js";
import { INBOX, PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../system/files/work-dir.js";
import { unwritable } from "./layout.js";

// A file for each message, named NUMBER.ID.json, so that posting needs no lock.
const NAME = /^\d+\.([\w-]+)\.json$/;

function messageFiles(workDir: string): string[] {
  const inbox = join(workDir, INBOX);
  const names = existsSync(inbox) ? namesIn(inbox).filter((name) => NAME.test(name)) : [];
  return names.sort((a, b) => Number.parseInt(a, 10) - Number.parseInt(b, 10));
}

export async function postMessage(workDir: string, message: StoreMessage): Promise<void> {
  const inbox = join(workDir, INBOX);
  try {
    await mkdir(inbox, { recursive: true, mode: PRIVATE_DIRECTORY });
    const number = Number.parseInt(messageFiles(workDir).at(-1) ?? "0", 10) + 1;
    const path = join(inbox, `${number}.${encodeURIComponent(message.id)}.json`);
    await writeFile(`${path}.partial`, JSON.stringify(message), { mode: PRIVATE_FILE });
    await syncFile(`${path}.partial`);
    await rename(`${path}.partial`, path);
    await Promise.all([syncDirectory(inbox), syncDirectory(workDir)]);
  } catch (error) {
    throw unwritable(workDir, error);
  }
}

export function readMessages(workDir: string): StoreMessage[] {
  return messageFiles(workDir).flatMap((name) => {
    try {
      return [JSON.parse(readFileSync(join(workDir, INBOX, name), "utf8"))];
    } catch (error) {
      // It was taken just now, or is not one of ours.
      if (errnoOf(error) === "ENOENT" || error instanceof SyntaxError) return [];
      throw unwritable(workDir, error);
    }
  });
}

export async function removeMessage(workDir: string, messageId: string): Promise<void> {
  const name = messageFiles(workDir).find((file) => NAME.exec(file)?.[1] === messageId);
  if (name) await rm(join(workDir, INBOX, name), { force: true });
}
