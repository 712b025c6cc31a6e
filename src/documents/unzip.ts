import { Unzip, UnzipInflate, unzipSync, zipSync } from "fflate";
import { MIB, tooLarge } from "./limits.js";

const MAX_XML_BYTES = 128 * MIB;
const MAX_ENTRIES = 10_000;
/** Deflate packs about a thousand bytes into one at most, so a piece of this size unpacks to a few MiB. */
const PIECE_BYTES = 8192;

export type Entries = Record<string, Uint8Array>;

/** The XML files of an Office document. The sizes that a zip file states can be false, so the bytes are counted. */
export function xmlEntries(file: Uint8Array): Entries {
  let [size, count] = [0, 0];
  const skip = (): boolean => {
    if (++count > MAX_ENTRIES) throw tooLarge("it holds over 10,000 files");
    return false;
  };
  // This unpacks nothing, and throws if the list at the end of the file is damaged.
  unzipSync(file, { filter: skip });

  const entries = new Map<string, Uint8Array[]>();
  const unzip = new Unzip((entry) => {
    if (!/\.(xml|rels)$/i.test(entry.name)) return;
    const pieces: Uint8Array[] = [];
    entries.set(entry.name, pieces);
    entry.ondata = (error, piece) => {
      if (error) throw error;
      size += piece.length;
      if (size > MAX_XML_BYTES) throw tooLarge("it unpacks to over 128 MiB");
      pieces.push(piece);
    };
    entry.start();
  });
  unzip.register(UnzipInflate);
  for (let at = 0; at < file.length; at += PIECE_BYTES) {
    unzip.push(file.subarray(at, at + PIECE_BYTES), at + PIECE_BYTES >= file.length);
  }
  return Object.fromEntries([...entries].map(([name, pieces]) => [name, Buffer.concat(pieces)]));
}

/** A zip file of exactly what was counted, for a library that has no limits of its own. */
export const repacked = (entries: Entries): Buffer => Buffer.from(zipSync(entries, { level: 0 }));

export const xmlOf = (entry: Uint8Array | undefined): string => new TextDecoder().decode(entry);
