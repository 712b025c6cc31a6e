import { readFile, stat } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { errnoOf, HarnessError, messageOf } from "../core/errors.js";
import { shortLine } from "../core/text.js";
import { show } from "../core/validate.js";
import { encrypted, MAX_FILE_BYTES, textCounter, tooLarge, Unreadable } from "./limits.js";

/** A page of a PDF, or a sheet of a workbook. */
export interface DocumentPart {
  /** "page 1", or the sheet's name. */
  name: string;
  /** Offsets into the document's text. They are equal if it has none, as a blank or scanned page does. */
  start: number;
  end: number;
}

/** What `readDocument` resolves to. It can be given as a source as it is. */
export interface DocumentText {
  /** A form feed stands before each page or sheet but the first. */
  text: string;
  format: "pdf" | "docx" | "xlsx" | "html" | "text";
  /** Empty for the formats that have no fixed pages. */
  parts: DocumentPart[];
}

type DocumentInput = string | URL | Uint8Array | ArrayBuffer | Blob;

const PART_BREAK = "\n\f";
const HTML_START =
  /^\s*(?:<\?xml[^>]*>\s*)?(?:<!--[^>]*>\s*)*<(?:!doctype html|html|head|meta|body|div|p|table|h[1-6]|ul|section)[\s>]/i;
const FORMATS = "Save it as PDF, DOCX, XLSX, HTML or UTF-8 text";

function inParts(format: DocumentText["format"], pieces: { name: string; text: string }[]): DocumentText {
  let start = 0;
  const parts = pieces.map(({ name, text }) => {
    const part = { name, start, end: start + text.length };
    start = part.end + PART_BREAK.length;
    return part;
  });
  return { text: pieces.map(({ text }) => text).join(PART_BREAK), format, parts };
}

async function fromZip(bytes: Buffer): Promise<DocumentText> {
  const entries = (await import("./unzip.js")).xmlEntries(bytes);
  const has = (folder: string) => Object.keys(entries).some((name) => name.startsWith(folder));
  if (has("xl/")) return inParts("xlsx", await (await import("./xlsx.js")).readXlsx(entries));
  if (has("word/")) return { text: await (await import("./docx.js")).readDocx(entries), format: "docx", parts: [] };
  throw new Unreadable(`is a zip file, but neither DOCX nor XLSX. ${FORMATS}`);
}

async function fromText(bytes: Buffer, name: string): Promise<DocumentText> {
  const { default: encodingOf } = await import("html-encoding-sniffer");
  const decoder = new TextDecoder(encodingOf(bytes, { defaultEncoding: "UTF-8" }), { fatal: true });
  let text: string | undefined;
  try {
    // Without `stream`, Node 20 reads windows-1252 as Latin-1, which has no euro sign.
    text = (decoder.decode(bytes, { stream: true }) + decoder.decode()).replace(/\r\n?/g, "\n");
  } catch {
    // Any guess at another encoding could change a name in silence.
  }
  if (text === undefined || text.includes("\0") || text.startsWith("{\\rtf")) {
    throw new Unreadable(`is in a format or an encoding that cannot be read. ${FORMATS}`);
  }
  textCounter()(text);
  const isHtml = /\.x?html?$/i.test(name) || (!/\.(txt|md)$/i.test(name) && HTML_START.test(text.slice(0, 4096)));
  if (!isHtml) return { text, format: "text", parts: [] };
  return { text: (await import("./html.js")).htmlText(text).trim(), format: "html", parts: [] };
}

/** Goes by the content, since a file's extension can be wrong. */
async function fromBytes(bytes: Buffer, name: string): Promise<DocumentText> {
  const head = bytes.toString("latin1", 0, 1024);
  if (head.startsWith("PK\x03\x04")) return fromZip(bytes);
  if (/^%PDF-/m.test(head)) {
    const pages = await (await import("./pdf.js")).readPdf(bytes);
    return inParts(
      "pdf",
      pages.map((text, index) => ({ name: `page ${index + 1}`, text })),
    );
  }
  // Office keeps an encrypted document in the container of its old formats.
  if (head.startsWith("\xd0\xcf\x11\xe0")) {
    if (bytes.includes("EncryptedPackage", 0, "utf16le")) throw encrypted();
    throw new Unreadable(`is encrypted, or in an old Office format. ${FORMATS}, with no password`);
  }
  if (/^(\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF.{4}WEBP|II\*\0|MM\0\*)/s.test(head)) {
    throw new Unreadable("is an image, such as a scan, and has no text. Put it through OCR first");
  }
  if (/\.(pdf|docx|xlsx)$/i.test(name)) throw new Error("it does not begin as such a file does");
  return fromText(bytes, name);
}

async function bytesOf(input: Exclude<DocumentInput, URL>): Promise<Buffer> {
  const assertFits = (size: number): void => {
    if (size > MAX_FILE_BYTES) throw tooLarge("it is over 100 MiB");
  };
  if (typeof input === "string") {
    const stats = await stat(input);
    if (!stats.isFile()) throw new Unreadable("is not a file");
    assertFits(stats.size);
    return readFile(input);
  }
  assertFits(input instanceof Blob ? input.size : input.byteLength);
  if (input instanceof Uint8Array) return Buffer.from(input.buffer, input.byteOffset, input.byteLength);
  return Buffer.from(input instanceof Blob ? await input.arrayBuffer() : input);
}

function whyUnread(cause: unknown): string {
  if (cause instanceof Unreadable) return cause.message;
  const detail = shortLine(messageOf(cause), 200).replace(/\.$/, "");
  return /^E[A-Z]+$/.test(errnoOf(cause) ?? "") ? `cannot be read: ${detail}` : `is damaged: ${detail}. Get a new copy`;
}

/**
 * The text of a PDF, DOCX, XLSX, HTML or text file, from its path, its bytes or a `File`. Throws `NOT_FOUND`, or
 * `INVALID_FILE` for a scan or any other file with no text, and one that is encrypted, damaged or too large.
 */
export async function readDocument(pathOrBytes: string | URL | Uint8Array | ArrayBuffer | Blob): Promise<DocumentText> {
  const isFileUrl = pathOrBytes instanceof URL && pathOrBytes.protocol === "file:";
  const input = isFileUrl ? fileURLToPath(pathOrBytes) : pathOrBytes;
  if (
    !(typeof input === "string" || input instanceof Uint8Array || input instanceof ArrayBuffer || input instanceof Blob)
  ) {
    throw new HarnessError(
      "INVALID_OPTIONS",
      `readDocument: the argument is ${show(input)}; use a path, bytes or a File.`,
    );
  }
  const name = typeof input === "string" ? input : (input as Partial<File>).name || "The document";
  try {
    const document = await fromBytes(await bytesOf(input), name);
    if (document.text.trim() === "")
      throw new Unreadable("has no text. If it holds a scan, put that through OCR first");
    return document;
  } catch (cause) {
    const isMissing = errnoOf(cause) === "ENOENT";
    const message = `${shortLine(name)} ${isMissing ? "does not exist" : whyUnread(cause)}.`;
    throw new HarnessError(isMissing ? "NOT_FOUND" : "INVALID_FILE", message, { cause });
  }
}
