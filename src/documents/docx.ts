import mammoth from "mammoth";
import { htmlText } from "./html.js";
import { MIB, tooLarge } from "./limits.js";
import { type Entries, repacked, xmlOf } from "./unzip.js";

/** The library builds a tree that takes about forty times the memory of the XML. */
const MAX_XML_BYTES = 24 * MIB;

async function bodyText(entries: Entries): Promise<string> {
  const convertImage = mammoth.images.imgElement(async () => ({ src: "" }));
  const options = { convertImage, includeEmbeddedStyleMap: false, externalFileAccess: false };
  const { value } = await mammoth.convertToHtml({ buffer: repacked(entries) }, options);
  return htmlText(value).trim();
}

/** The library leaves out headers and footers, where a letterhead is. So each is read as a document of its own. */
async function marginTexts(entries: Entries, kind: "header" | "footer"): Promise<string[]> {
  const texts = new Set<string>();
  for (const name of Object.keys(entries).filter((path) => path.match(/^word\/(\D+)\d*\.xml$/)?.[1] === kind)) {
    const xml = xmlOf(entries[name])
      .replace(/<w:(?:hdr|ftr)\b([^>]*[^/>])?>/, "<w:document$1><w:body>")
      .replace(/<\/w:(?:hdr|ftr)>/, "</w:body></w:document>");
    if (!xml.includes("<w:body>")) continue;
    const links = entries[`${name.replace("word/", "word/_rels/")}.rels`];
    const linked = links && { "word/_rels/document.xml.rels": links };
    texts.add(await bodyText({ "word/document.xml": Buffer.from(xml), ...linked }));
  }
  return [...texts];
}

export async function readDocx(entries: Entries): Promise<string> {
  const size = Object.values(entries).reduce((sum, entry) => sum + entry.length, 0);
  if (size > MAX_XML_BYTES) throw tooLarge("it unpacks to over 24 MiB");
  const [headers, footers] = [await marginTexts(entries, "header"), await marginTexts(entries, "footer")];
  return [...headers, await bodyText(entries), ...footers].filter(Boolean).join("\n\n");
}
