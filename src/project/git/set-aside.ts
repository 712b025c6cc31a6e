import { mkdirSync, mkdtempSync, renameSync } from "node:fs";
import { basename, join } from "node:path";
import { osPath } from "../../files/paths.js";
import { SET_ASIDE } from "../../files/work-dir.js";

/** Moves a file or directory into the state directory permanently, and returns its new path. */
export function setAside(stateDir: string, path: string): string {
  mkdirSync(join(stateDir, SET_ASIDE), { recursive: true });
  const place = join(mkdtempSync(join(stateDir, SET_ASIDE, "kept-")), basename(path));
  renameSync(osPath(path), osPath(place));
  return place;
}
