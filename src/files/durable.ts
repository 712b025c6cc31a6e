import type { PathLike } from "node:fs";
import { open } from "node:fs/promises";

async function sync(path: PathLike, flags: string): Promise<void> {
  const handle = await open(path, flags);
  try {
    await handle.sync();
  } finally {
    await handle.close();
  }
}

/** Windows syncs only what is open for writing. */
export function syncFile(path: PathLike): Promise<void> {
  return sync(path, process.platform === "win32" ? "r+" : "r");
}

/** Makes new names in a directory survive a power cut. Windows has no such call. */
export async function syncDirectory(path: string): Promise<void> {
  if (process.platform !== "win32") await sync(path, "r");
}
