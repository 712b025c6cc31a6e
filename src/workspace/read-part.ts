import { closeSync, openSync, type PathLike, readSync } from "node:fs";

/** Up to `length` bytes of a file that may be too large to read whole. */
export function readPart(path: PathLike, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  const file = openSync(path, "r");
  try {
    return bytes.subarray(0, readSync(file, bytes, 0, length, position));
  } finally {
    closeSync(file);
  }
}
