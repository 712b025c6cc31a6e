import { constants, inflateSync } from "node:zlib";
import { getDocumentProxy } from "unpdf";
import { errnoOf } from "../core/errors.js";
import { encrypted, MIB, textCounter, tooLarge, Unreadable } from "./limits.js";
import { pageText } from "./pdf-lines.js";

const MAX_PAGES = 10_000;
const MAX_INFLATED_BYTES = 256 * MIB;

type Page = Awaited<ReturnType<Awaited<ReturnType<typeof getDocumentProxy>>["getPage"]>>;

/** PDF.js inflates a stream whole, with no limit, so the streams are measured first. It never inflates an image. */
function assertNoBomb(file: Buffer): void {
  let left = MAX_INFLATED_BYTES;
  for (let at = file.indexOf("stream"); at !== -1; at = file.indexOf("stream", at + 1)) {
    const dictionary = file
      .toString("latin1", Math.max(0, at - 500), at)
      .split("endobj")
      .at(-1) as string;
    if (!/>>\s*$/.test(dictionary) || /\/Subtype\s*\/Image/.test(dictionary)) continue;
    let data = file.subarray(at + (file[at + 6] === 13 && file[at + 7] === 10 ? 8 : 7));
    try {
      // A stream can be deflated more than once.
      while (data.length > 0) {
        data = inflateSync(data, { maxOutputLength: Math.max(1, left), finishFlush: constants.Z_SYNC_FLUSH });
        left -= data.length;
      }
    } catch (error) {
      if (errnoOf(error) === "ERR_BUFFER_TOO_LARGE") throw tooLarge("it unpacks to over 256 MiB");
    }
  }
}

async function textOf(page: Page): Promise<string> {
  const text = pageText((await page.getTextContent()).items.filter((item) => "str" in item));
  // What was typed into a form is not part of the page's own text.
  const fields = (await page.getAnnotations()).filter(({ fieldValue }) => fieldValue?.length && fieldValue !== "Off");
  return [text.trim(), ...fields.map(({ fieldName, fieldValue }) => `${fieldName}: ${fieldValue}`)].join("\n").trim();
}

/** The text of each page. */
export async function readPdf(file: Buffer): Promise<string[]> {
  // PDF.js would make what it can of half a file, and say nothing.
  if (!file.subarray(-4096).includes("%%EOF")) throw new Error("its end is missing");
  assertNoBomb(file);
  // PDF.js leaves out, in silence, the text of a font whose character map it asks for and does not get.
  let lacksMap = false;
  class BinaryDataFactory {
    async fetch({ kind }: { kind: string }): Promise<never> {
      lacksMap ||= kind === "cMapUrl";
      throw new Error("No font data is installed.");
    }
  }
  const options = {
    verbosity: 0,
    stopAtErrors: true,
    isEvalSupported: false,
    useWorkerFetch: false,
    BinaryDataFactory,
  };
  // It takes the bytes for itself, so it gets a copy.
  const pdf = await getDocumentProxy(new Uint8Array(file), options).catch((error) => {
    throw error?.name === "PasswordException" ? encrypted() : error;
  });
  try {
    if (pdf.numPages > MAX_PAGES) throw tooLarge("it has over 10,000 pages");
    const counted = textCounter();
    const pages: string[] = [];
    for (let number = 1; number <= pdf.numPages; number++) {
      const page = await pdf.getPage(number);
      pages.push(counted(await textOf(page)));
      page.cleanup();
    }
    if (lacksMap) {
      throw new Unreadable(
        "has an East Asian font that lacks its character map. Print it to a new PDF, with its fonts embedded",
      );
    }
    if (pages.every((page) => page === "")) {
      throw new Unreadable("has no text that can be read, so it may be a scan. Put it through OCR first");
    }
    return pages;
  } finally {
    await pdf.loadingTask.destroy();
  }
}
