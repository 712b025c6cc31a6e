import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { StoreMessage } from "../../core/store.js";
import { readPlainJson, syncDirectory, writePlainJson } from "../../system/files/durable.js";
import { namesIn } from "../../system/files/tree.js";
import { INBOX } from "../../system/files/work-dir.js";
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
    const number = Number.parseInt(messageFiles(workDir).at(-1) ?? "0", 10) + 1;
    await writePlainJson(join(inbox, `${number}.${encodeURIComponent(message.id)}.json`), message);
    await Promise.all([syncDirectory(inbox), syncDirectory(workDir)]);
  } catch (error) {
    throw unwritable(workDir, error);
  }
}

export function readMessages(workDir: string): StoreMessage[] {
  const read = (name: string) => readPlainJson<StoreMessage>(join(workDir, INBOX, name), { mayBeBroken: true });
  // A file may have been taken just now, or not be one of ours.
  return messageFiles(workDir).flatMap((name) => read(name) ?? []);
}

export async function removeMessage(workDir: string, messageId: string): Promise<void> {
  const name = messageFiles(workDir).find((file) => NAME.exec(file)?.[1] === messageId);
  if (name) await rm(join(workDir, INBOX, name), { force: true });
}
