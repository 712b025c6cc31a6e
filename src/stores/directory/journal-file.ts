import { open } from "node:fs/promises";
import { errnoOf, HarnessError, messageOf } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { FORMAT_VERSION, type SprintEvent } from "../../core/journal/events.js";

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
function decodeLine(text: string, previous: string): Line | undefined {
  const json = `${text.slice(0, -TRAILER_LENGTH)}}`;
  const checksum = checksumOf(previous, json);
  return text.endsWith(trailerFor(checksum)) ? { json, checksum } : undefined;
}

/** Whether a crash while writing event `seq` could have left this text. Power loss can leave zeros. */
function couldBeTorn(text: string, seq: number): boolean {
  const start = `{"seq":${seq},`;
  return seq > 1 || text.startsWith(start) || start.startsWith(text.replaceAll("\0", ""));
}

const NEWLINE = 0x0a;
const CHUNK_BYTES = 64 * 1024;

/** Where the next event goes. */
export interface JournalEnd {
  seq: number;
  checksum: string;
  /** The length of the verified part. Anything past it is a torn line. */
  bytes: number;
  lacksNewline: boolean;
}

export const EMPTY_JOURNAL: JournalEnd = { seq: 0, checksum: "", bytes: 0, lacksNewline: false };

/** Lines with their line ends; only the last can lack one. Holds one line at a time, however long the file. */
async function* linesOf(path: string): AsyncGenerator<Buffer> {
  const file = await open(path, "r");
  try {
    let pieces: Buffer[] = [];
    for (;;) {
      const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(CHUNK_BYTES));
      if (bytesRead === 0) break;
      let rest = buffer.subarray(0, bytesRead);
      for (let end = rest.indexOf(NEWLINE); end !== -1; end = rest.indexOf(NEWLINE)) {
        yield Buffer.concat([...pieces, rest.subarray(0, end + 1)]);
        pieces = [];
        rest = rest.subarray(end + 1);
      }
      if (rest.length > 0) pieces.push(rest);
    }
    if (pieces.length > 0) yield Buffer.concat(pieces);
  } finally {
    await file.close();
  }
}

// Before the checksum, which a later format may compute in another way.
function assertKnownFormat(path: string, firstLine: string, newest: number): void {
  const version = Number(/"formatVersion":\s*(\d+)/.exec(firstLine)?.[1]);
  if (version > newest) {
    throw new HarnessError(
      "STATE_TOO_NEW",
      `${path} has format version ${version}, and this harness-kit reads up to ${newest}; upgrade harness-kit.`,
    );
  }
}

/** The events of a journal, verified, each with the position after it. A missing file has none. */
export async function* readJournal<Event = SprintEvent>(
  path: string,
  formatVersion: number = FORMAT_VERSION,
): AsyncGenerator<{ event: Event; end: JournalEnd }> {
  let end = EMPTY_JOURNAL;
  try {
    for await (const bytes of linesOf(path)) {
      const seq = end.seq + 1;
      const lacksNewline = bytes.at(-1) !== NEWLINE;
      const text = bytes.toString("utf8", 0, bytes.length - (lacksNewline ? 0 : 1));
      if (seq === 1) assertKnownFormat(path, text, formatVersion);
      const line = decodeLine(text, end.checksum);
      if (!line && lacksNewline && couldBeTorn(text, seq)) return;
      if (!line) {
        throw new HarnessError(
          "STATE_DAMAGED",
          `Line ${seq} of ${path} does not match its checksum: it was edited or damaged, or is not a harness-kit ` +
            "journal. Nothing was changed; put the file back from a backup, or use another work directory.",
        );
      }
      end = { seq, checksum: line.checksum, bytes: end.bytes + bytes.length, lacksNewline };
      yield { event: JSON.parse(line.json), end };
    }
  } catch (error) {
    if (error instanceof HarnessError) throw error;
    if (errnoOf(error) === "ENOENT" || errnoOf(error) === "ENOTDIR") return;
    throw new HarnessError("STATE_DAMAGED", `${path} cannot be read: ${messageOf(error)}. Fix that and try again.`, {
      cause: error,
    });
  }
}
