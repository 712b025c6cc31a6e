// Whether the time of `grounded` grows no faster than its job, and how it does on real receipts.
// RECEIPTS names a JSONL file of { text, company, date, total } from the SROIE set, whose dates have the day first.
// The rows at even positions were used to write the code, so the figures are of the others unless HALF=even.
import { readFileSync } from "node:fs";
import { grounded } from "harness-kit/evaluators";

const TARGET = 1.3;
const criteria = [{ id: "c", description: "Every value is in the source" }];

async function passes(text, output, options = {}) {
  const [item] = await grounded(options).evaluate({ output, criteria, sources: { text } } as never);
  return item.status === "pass";
}

/** The output grows with the source: it has a row from every page. */
async function msPerPage(pages, runs) {
  const rows = Array.from({ length: pages }, (_, page) => ({
    id: `INV-${100_000 + page}`,
    name: `Müller & Söhne ${page} GmbH`,
    date: new Date(Date.UTC(2020, 0, 1 + page)).toISOString().slice(0, 10),
    total: 1000.5 + page,
  }));
  const line = (page, index) =>
    `Item ${index} of the usual kind, delivered in good order\t${index}\t${page},${10 + index} €`;
  const pageOf = ({ id, name, date, total }, page) =>
    [id, name, date, ...Array.from({ length: 40 }, (_, index) => line(page, index)), total.toLocaleString("de")].join(
      "\n",
    );
  const text = rows.map(pageOf).join("\n\f");
  const before = process.cpuUsage();
  for (let run = 0; run < runs; run++) if (!(await passes(text, rows))) throw new Error("A true output failed.");
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000 / runs / pages;
}

await msPerPage(100, 2);
const [small, large] = [await msPerPage(100, 10), await msPerPage(1000, 2)];
const cells = [small, large, large / small].map((value) => value.toFixed(2));
console.log(`| ms per page | 100 pages | 1,000 pages | ratio | at most ${TARGET} |\n|---|---|---|---|---|`);
console.log(`| grounded | ${cells.join(" | ")} | ${large / small <= TARGET ? "met" : "missed"} |`);

if (!process.env.RECEIPTS) {
  console.log("\nThe receipts are skipped: set RECEIPTS. See docs/documents.md.");
  process.exit(0);
}
const receipts = readFileSync(process.env.RECEIPTS, "utf8")
  .trim()
  .split("\n")
  .filter((_, index) => index % 2 === (process.env.HALF === "even" ? 0 : 1))
  .map((line) => JSON.parse(line));

/** A label's date as ISO 8601, read without the code that is measured. */
function isoOf(date) {
  const [first, second, year] = date.replace(/^(\d\d)(\d\d)(\d{4})$/, "$1/$2/$3").match(/\d+|[a-z]+/gi);
  if (first.length === 4) return `${first}-${second}-${year}`;
  // A few receipts have the month first.
  const [day, month] = Number(first) && !(Number(second) > 12) ? [first, second] : [second, first];
  const number =
    Number(month) || "janfebmaraprmayjunjulaugsepoctnovdec".indexOf(month.slice(0, 3).toLowerCase()) / 3 + 1;
  return `${year.padStart(4, "20")}-${String(number).padStart(2, "0")}-${day.padStart(2, "0")}`;
}

const bare = (text) => text.toLowerCase().replace(/[^a-z\d]/g, "");
const shifted = (date, days) => new Date(Date.parse(isoOf(date)) + days * 864e5).toISOString().slice(0, 10);

/** Near misses, and the answers of other receipts. Plain searches keep those that the receipt does not hold. */
function absentFrom({ text, company, date, total }) {
  const numbers = new Set(
    text
      .replace(/(\d),(\d{3})/g, "$1$2")
      .match(/(?:\d+|(?<![a-z]))\.\d+|\d+/gi)
      .map(Number),
  );
  const hasDate = (iso) => {
    if (iso === isoOf(date)) return true;
    const [year, month, day] = iso.split("-").map(Number);
    return new RegExp(`0?${day}\\W?(0?${month}|[a-z]{3,9})\\W?(20)?${year % 100}|${iso}`, "i").test(text);
  };
  const slips = [total + 0.01, total + 1, total * 10, total / 10, total % 10, Math.floor(total), -total];
  const totals = [...slips, ...receipts.map((other) => other.total)].map((value) => Number(value.toFixed(3)));
  const [year, month, day] = isoOf(date).split("-");
  const dates = [
    ...[1, -1, 10, 31, 365].map((days) => shifted(date, days)),
    ...receipts.map((other) => isoOf(other.date)),
  ];
  const companies = [company.replace(/[AEIOU]/, "Y"), `${company} HOLDINGS`, ...receipts.map((other) => other.company)];
  return [
    ...totals
      .filter(
        (value) =>
          !numbers.has(value) && !(value < 0 && new RegExp(`[-(]\\D{0,3}${total}|${total.toFixed(2)}-`).test(text)),
      )
      .map((value) => ({ total: value })),
    ...[...dates, `${year}-${day}-${month}`].filter((iso) => !hasDate(iso)).map((value) => ({ date: value })),
    ...companies.filter((name) => !bare(text).includes(bare(name))).map((value) => ({ company: value })),
  ];
}

const tallies = { "right answers, as labelled": [], "right answers, with ISO dates": [], "absent values": [] };
for (const receipt of receipts) {
  const { id, text, company, date, total } = receipt;
  const outputs = [[{ company, date, total }], [{ company, date: isoOf(date), total }], absentFrom(receipt)];
  for (const [index, tally] of Object.values(tallies).entries()) {
    for (const output of outputs[index]) {
      const passed = await passes(text, output, { locale: "en-MY" });
      tally.push(passed);
      if (passed === (index === 2)) console.error(`${id} ${passed ? "passed" : "failed"}: ${JSON.stringify(output)}`);
    }
  }
}
console.log(`\n| ${receipts.length} receipts | tried | passed |\n|---|---|---|`);
for (const [title, tally] of Object.entries(tallies)) {
  const passed = tally.filter(Boolean).length;
  console.log(`| ${title} | ${tally.length} | ${passed} (${((100 * passed) / tally.length).toFixed(1)}%) |`);
}
