import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { deflateSync } from "node:zlib";
import { runSprint } from "harness-kit";
import { readDocument } from "harness-kit/documents";
import { expect, it } from "vitest";
import { sprint } from "../core/helpers.js";
import { tempDir } from "../support/temp.js";
import { docxOf, paragraph, pdfOf, xlsxOf } from "./files.js";

const drawn = (...runs) => runs.map(([x, y, text]) => `BT /F 10 Tf ${x} ${y} Td (${text}) Tj ET`).join("\n");
const partsOf = ({ text, parts }) => parts.map(({ name, start, end }) => [name, text.slice(start, end)]);
const textOf = async (input) => (await readDocument(input)).text;
const page = pdfOf(drawn([50, 700, "Total 41.20"]));
const edited = (pdf, from, to) => Buffer.from(pdf.toString("latin1").replace(from, to), "latin1");

it("reads a PDF's pages, with columns apart and each label before its value", async () => {
  const row = drawn([300, 700, "150.00"], [200, 700, "2"], [50, 700, "Nails"]);
  const form = drawn([150, 700, "1 May"], [150, 680, "77"], [50, 700, "Date:"], [50, 680, "Order:"]);
  expect(partsOf(await readDocument(pdfOf(row, "", form)))).toEqual([
    ["page 1", "Nails\t2\t150.00"],
    ["page 2", ""],
    ["page 3", "Date:\t1 May\nOrder:\t77"],
  ]);
});

const column = (x, y, ...lines) => lines.map((text, index) => [x, y - 12 * index, text]);
const prose = (word) => [1, 2, 3, 4].map((number) => `${word} column has a line ${number} of prose`);

it.each([
  [
    "a form that is drawn in any order",
    [
      [50, 100, "Footer"],
      [250, 650, "47774"],
      [120, 650, "3006"],
      [50, 700, "Invoice"],
      [50, 650, "No."],
      [200, 650, "Client"],
    ],
    ["Invoice", "No.\t3006\tClient\t47774", "Footer"],
  ],
  ["an address that is drawn upwards", column(50, 700, "Ana", "Main St", "Rome").reverse(), ["Ana", "Main St", "Rome"]],
  [
    "an address with something beside it",
    [...column(50, 700, "Ana", "Main St", "Rome"), [300, 688, "Paid"]],
    ["Ana", "Main St", "Rome", "Paid"],
  ],
  [
    "labels above their values",
    [...column(50, 700, "Date:", "1 May"), ...column(200, 700, "Due:", "9 May")],
    ["Date:", "1 May", "Due:", "9 May"],
  ],
  [
    "two columns of prose",
    [...column(50, 700, ...prose("Left")), [50, 600, "Heading"], ...column(300, 700, ...prose("Right"))],
    [...prose("Left"), "Heading", ...prose("Right")],
  ],
  [
    "prose in columns with wide spacing",
    ["Left", "Right"].flatMap((side, x) => prose(side).map((text, index) => [50 + 250 * x, 700 - 24 * index, text])),
    [...prose("Left"), ...prose("Right")],
  ],
  [
    "labels of which one has no colon",
    [...column(50, 700, "Name:", "Amount", "Date:"), ...column(150, 700, "Ann", "12", "1 May")],
    ["Name:\tAnn", "Amount", "Date:\t1 May", "12"],
  ],
])("reads %s as a person would", async (_, runs, lines) => {
  expect((await textOf(pdfOf(drawn(...runs)))).split("\n")).toEqual(lines);
});

it("takes a path, bytes or a File, and leaves the bytes usable", async () => {
  const path = join(tempDir(), "no-extension");
  writeFileSync(path, page);
  const bytes = new Uint8Array(page);
  for (const input of [path, bytes, bytes, bytes.buffer, new File([page], "a.pdf")]) {
    expect(await textOf(input)).toBe("Total 41.20");
  }
});

it("reads a DOCX with its tables and its footer", async () => {
  const cells = ["Nails", "2", "150.00"].map((text) => `<w:tc>${paragraph(text)}</w:tc>`).join("");
  const docx = docxOf(`${paragraph("A &amp; B")}<w:tbl><w:tr>${cells}</w:tr></w:tbl>`, paragraph("VAT DE1"));
  expect(await textOf(docx)).toBe("A & B\n\nNails\t2\t150.00\n\nVAT DE1");
});

it("reads every sheet of an XLSX, with dates and numbers as they are meant", async () => {
  const row = '<row r="1"><c r="A1" s="1"><v>45354</v></c><c r="C1"><v>0.30000000000000004</v></c></row>';
  expect(partsOf(await readDocument(xlsxOf({ Empty: "", Costs: row })))).toEqual([
    ["Empty", ""],
    ["Costs", "Costs\n2024-03-03\t\t0.3"],
  ]);
});

it.each([
  [
    "<html><style>p{}</style><h1>Bill</h1><script>x</script><table><tr><td>10<sup>2</sup><td>&euro;5</table>",
    "utf8",
    "Bill\n\n10^2\t€5",
  ],
  ['<html><meta charset="windows-1252"><p>\x805 f\xfcr', "latin1", "€5 für"],
  ["\ufeffa <b> ü\r\nc", "utf16le", "a <b> ü\nc"],
])("reads the HTML or text %j", async (written, encoding, text) => {
  expect(await textOf(Buffer.from(written, encoding))).toBe(text);
});

it("is a source as it is", async () => {
  const options = sprint({ sources: { bill: await readDocument(page) } });
  await runSprint(options);
  expect(options.generator.tasks[0].sources).toEqual({ bill: "Total 41.20" });
});

const key = `<${"ab".repeat(32)}>`;
const LOCK = `/Root 1 0 R /ID [<00> <00>] /Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O ${key} /U ${key} >>`;
const ASIAN_FONT =
  "/Type0 /Encoding /UniGB-UCS2-H /DescendantFonts [<< /Subtype /CIDFontType0 /BaseFont /STSong-Light /FontDescriptor << /FontName /STSong-Light >> >>]";

/** Its list of files says that each is one byte long. */
function lyingBomb() {
  const zip = Buffer.from(docxOf(" ".repeat(130 * 2 ** 20)));
  zip.writeUInt32LE(1, 22);
  zip.writeUInt32LE(1, zip.indexOf("PK\x01\x02") + 24);
  return zip;
}

it.each([
  ["a scan", () => pdfOf(""), "may be a scan"],
  ["an image", () => Buffer.from("\x89PNG\r\n", "latin1"), "OCR"],
  ["an encrypted PDF", () => edited(page, "/Root 1 0 R", LOCK), "is encrypted"],
  [
    "an encrypted DOCX",
    () => Buffer.concat([Buffer.from("d0cf11e0", "hex"), Buffer.from("EncryptedPackage", "utf16le")]),
    "is encrypted.",
  ],
  ["a font with no map", () => edited(page, "/Type1", ASIAN_FONT), "character map"],
  ["half a PDF", () => page.subarray(0, 300), "is damaged"],
  ["half a DOCX", () => docxOf(paragraph("a")).subarray(0, 200), "is damaged"],
  ["another encoding", () => Buffer.from("f\xfcr", "latin1"), "UTF-8"],
  ["an empty file", () => Buffer.alloc(0), "no text"],
  ["a zip bomb", lyingBomb, "too large"],
  ["a PDF bomb", () => pdfOf(deflateSync(Buffer.alloc(260 * 2 ** 20, " "), { level: 1 })), "too large"],
  ["a far cell", () => xlsxOf({ A: '<row r="1048576"><c r="XFD1048576"><v>1</v></c></row>' }), "too large"],
])("refuses %s", async (_what, bytes, words) => {
  await expect(readDocument(new File([bytes()], "upload"))).rejects.toMatchObject({
    code: "INVALID_FILE",
    message: expect.stringMatching(new RegExp(`^upload .*${words}`)),
  });
});

it("refuses a missing file, a folder and a huge file", async () => {
  const path = join(tempDir(), "a.txt");
  await expect(readDocument(path)).rejects.toMatchObject({ code: "NOT_FOUND" });
  await expect(readDocument(tempDir())).rejects.toThrow("not a file");
  writeFileSync(path, "");
  truncateSync(path, 101 * 2 ** 20);
  await expect(readDocument(path)).rejects.toThrow("over 100 MiB");
});
