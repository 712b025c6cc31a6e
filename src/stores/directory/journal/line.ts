import { sha256 } from "../../../core/fingerprint.js";

const CHECKSUM_LENGTH = 16;
const trailerFor = (checksum: string): string => `,"checksum":"${checksum}"}`;
const TRAILER_LENGTH = trailerFor("").length + CHECKSUM_LENGTH;

// Each checksum covers the one before it, so a line that was moved, or taken from another journal, shows.
function checksumOf(previous: string, json: string): string {
  return sha256(previous + json).slice(0, CHECKSUM_LENGTH);
}

export interface Line {
  /** The event without its checksum. */
  json: string;
  checksum: string;
}

export function encodeLine(event: { seq: number }, previous: string): Line & { text: string } {
  const json = JSON.stringify(event);
  const checksum = checksumOf(previous, json);
  return { json, checksum, text: `${json.slice(0, -1)}${trailerFor(checksum)}\n` };
}

/** Undefined unless the text, without its line end, is exactly what `encodeLine` wrote after `previous`. */
export function decodeLine(text: string, previous: string): Line | undefined {
  const json = `${text.slice(0, -TRAILER_LENGTH)}}`;
  const checksum = checksumOf(previous, json);
  return text.endsWith(trailerFor(checksum)) ? { json, checksum } : undefined;
}

/** Whether a crash while writing event `seq` could have left this text. Power loss can leave zeros. */
export function couldBeTorn(text: string, seq: number): boolean {
  const start = `{"seq":${seq},`;
  return seq > 1 || text.startsWith(start) || start.startsWith(text.replaceAll("\0", ""));
}
