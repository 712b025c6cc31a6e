import { existsSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import fc from "fast-check";
import { mockClaude, runEvaluator } from "harness-kit/testing";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { cleanCsv } from "../../examples/clean-csv/clean-csv.js";
import { readCell } from "../../examples/clean-csv/csv/columns.js";
import { readTable } from "../../examples/clean-csv/csv/table.js";
import { checksFor } from "../../examples/clean-csv/evaluator.js";
import { ruleBasedGenerator } from "../../examples/clean-csv/generator.js";
import { Refusal, readOptions } from "../../examples/clean-csv/options.js";
import { tempDir } from "../support/temp.js";

afterEach(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

/** Runs the demo on a file, and gives the records it saved, if any, and all that it said. */
async function demo(content, flags = "", dir = tempDir()) {
  writeFileSync(join(dir, "in.csv"), content);
  const log = vi
    .spyOn(console, "log")
    .mockImplementation(() => {})
    .mockClear();
  vi.spyOn(process.stderr, "write").mockImplementation(() => true);
  try {
    const result = await cleanCsv(readOptions(`in.csv --work-dir work ${flags}`.trim().split(" ")), dir);
    const path = join(result.workDir, "records.json");
    const records = existsSync(path) ? JSON.parse(readFileSync(path, "utf8")) : undefined;
    return { result, records, said: log.mock.calls.join("\n") };
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    return { said: error.message };
  }
}

const HEADER = "Item,Date,Qty,Price,Total";
const ROWS = ['"Ink, blue",2024-01-25,2,1234.5,2469', "Zoë,2024-02-03,3,-2.5,-7.5"];
const CLEAN = [HEADER, ...ROWS].join("\n");
const RECORDS = [
  { item: "Ink, blue", date: "2024-01-25", qty: 2, price: 1234.5, total: 2469 },
  { item: "Zoë", date: "2024-02-03", qty: 3, price: -2.5, total: -7.5 },
];

test("npm run demo cleans the bundled file in three attempts, with paths relative to where npm ran", async () => {
  const cwd = tempDir();
  const checkout = fileURLToPath(new URL("../..", import.meta.url));
  const args = ["--prefix", checkout, "run", "demo", "--", "--work-dir", "out"];
  const { stdout, stderr } = await execa("npm", args, { cwd, env: { npm_config_update_notifier: "false" } });
  const workDir = join(cwd, "out", readdirSync(join(cwd, "out"))[0]);
  expect(stdout.split("\n").at(-1)).toBe(`Work directory: ${workDir}`);
  expect(stdout).toContain("total is qty × unit_price");
  expect(stderr).toContain("Attempt 3");
  expect(readdirSync(workDir).filter((name) => name.startsWith("review"))).toHaveLength(3);
  const records = JSON.parse(readFileSync(join(workDir, "records.json"), "utf8"));
  expect(records.map(({ total }) => total)).toEqual([54, 1298, 34, 180, 59.97, -9, 1150]);
  expect(records[1]).toMatchObject({ customer: "Mill & Marsh; Architects", order_date: "2024-03-04", paid: true });
  expect(records[3].zip).toBe("00501");
});

test("the same file finds its work directory again, and an edited one gets another", async () => {
  const dir = tempDir();
  const first = await demo(CLEAN, "", dir);
  expect((await demo(CLEAN, "", dir)).result).toEqual(first.result);
  const edited = await demo(CLEAN.replace("Zoë", "Al"), "", dir);
  expect(edited.records[1].item).toBe("Al");
  expect(edited.result.workDir).not.toBe(first.result.workDir);
});

test.each([
  ["a BOM, mixed line ends and empty rows", `\ufeff${HEADER}\r\n\r\n${ROWS[0]}\r  \n${ROWS[1]}\n,,,,\n`],
  [
    "a title, export details and group names",
    `Sales,,,,\n# Exported: 2024-03-01\nBy:,Al\n\nWhat,,How much,,\n${CLEAN}`,
  ],
  ["units, a repeated header and a note", [HEADER, ",,-,$,(USD)", ROWS[0], HEADER, ROWS[1], "Source: shop"].join("\n")],
  ["a rule of dashes and no-break spaces", [HEADER, "-,-,--,-,-", ROWS[0].replace(" ", "\u00a0"), ROWS[1]].join("\n")],
  ["a total labelled in another column", `${CLEAN}\nchecked,Total,5,,2461.5`],
  ["subtotals and a total", [HEADER, ROWS[0], "Subtotal,,2,,2469", ROWS[1], "TOTAL,,5,,2461.50"].join("\n")],
  [
    "a code fence, capitals, spaces and a trailing separator",
    `\`\`\`csv\n${[HEADER.toUpperCase(), ...ROWS]
      .map((row) => ` ${row} ,`)
      .join("\n")
      .normalize("NFD")}\n\`\`\``,
  ],
  [
    "semicolons and decimal commas",
    `sep=;\nItem;Date;Qty;Price;Total\nInk, blue;25.01.2024;2;1.234,5;2\u00a0469,00\nZoë;03.02.2024;3;−2,5;7,5-`,
  ],
  [
    "tabs and month-first dates",
    `Item\tDate\tQty\tPrice\tTotal\nInk, blue\t1/25/2024\t２\t$1,234.50\t2.469E+03\nZoë\t2/3/2024\t3.0\t-$2.50\t(7.50)`,
  ],
  [
    "bars and month names",
    `Item|Date|Qty|Price|Total\nInk, blue|January 25th, 2024|2|1'234.5 EUR|2469\nZoë|3-Feb-2024|3|-2.5 €|-7.5`,
  ],
])("a file with %s gives the clean file's records", async (_, content) => {
  expect((await demo(content)).records).toEqual(RECORDS);
});

test.each([
  [
    "country,2023,2024\nNA,1,n/a\nNO,2,3",
    [
      { country: "NA", 2023: 1, 2024: null },
      { country: "NO", 2023: 2, 2024: 3 },
    ],
  ],
  [
    ",a,A,__proto__\n0,007,+4915112345678,12345678901234567890",
    [{ column_1: 0, a: "007", a_3: "+4915112345678", proto: "12345678901234567890" }],
  ],
  ["well\n1E5\n2E3", [{ well: "1E5" }, { well: "2E3" }]],
  ["amount\n1,5\n2,25\n3", [{ amount: 1.5 }, { amount: 2.25 }, { amount: 3 }]],
  ["place,temp,pressure\n,°C,hPa\nroof,21.5,1013", [{ place: "roof", temp: 21.5, pressure: 1013 }]],
  ['name\n"two\nlines"\nTotal', [{ name: "two\nlines" }, { name: "Total" }]],
  [
    "when,took,ok\n1/2/24,1h30,Yes\n3/4/24,2h15,0",
    [
      { when: "1/2/24", took: "1h30", ok: true },
      { when: "3/4/24", took: "2h15", ok: false },
    ],
  ],
])("another table, %j, keeps what its cells say", async (content, records) => {
  expect((await demo(content)).records).toEqual(records);
});

test.each([
  ["a,day\nx,01/02/2024", /Line 2: "01\/02\/2024".*--dates dmy/, "--dates mdy", [{ a: "x", day: "2024-01-02" }]],
  ["amount\n1,5\n2,25", /Line 2.*--separator ";"/, "--separator ;", [{ amount: 1.5 }, { amount: 2.25 }]],
  [
    "al@a.example\nbo@a.example",
    /Line 1.*--header-line 0/,
    "--header-line 0",
    [{ column_1: "al@a.example" }, { column_1: "bo@a.example" }],
  ],
  ["a,size\nx,1.234", /Line 2: "1.234".*--decimal comma/, "--decimal comma", [{ a: "x", size: 1234 }]],
  [
    "day\n25.01.2024\n01/02/2024",
    /Line 3: "01\/02\/2024"/,
    "--dates dmy",
    [{ day: "2024-01-25" }, { day: "2024-02-01" }],
  ],
  ["price\n$5\n€6", /Line 3: "€6".*--text price/, "--text Price", [{ price: "$5" }, { price: "€6" }]],
  ["price\n5\nabout 6", /Line 3: price is "about 6"[\s\S]*--drop-line/, "--drop-line 3", [{ price: 5 }]],
  [
    "x,1\ny,2",
    /Line 1, "x \| 1".*--header-line 0/,
    "--header-line 0",
    [
      { column_1: "x", column_2: 1 },
      { column_1: "y", column_2: 2 },
    ],
  ],
  [
    "firm,staff\nShell,9\nTotal,7",
    /Line 3.*"7"[\s\S]*--keep-line N/,
    "--keep-line 3",
    [
      { firm: "Shell", staff: 9 },
      { firm: "Total", staff: 7 },
    ],
  ],
  [
    "a,n\nx,1\ny,2\nz,4\n,7",
    /Line 5.*--drop-line 5/,
    "--drop-line 5",
    [
      { a: "x", n: 1 },
      { a: "y", n: 2 },
      { a: "z", n: 4 },
    ],
  ],
  [
    "qty,price,total\n2,3,7",
    /Line 2: total is 7, but qty × price is 6[\s\S]*--skip total-adds-up/,
    "--skip total-adds-up",
    [{ qty: 2, price: 3, total: 7 }],
  ],
  [
    "a,b,c\nx,1,2\ny,3",
    /Line 3.*has 2 cells.*--pad-rows/,
    "--pad-rows",
    [
      { a: "x", b: 1, c: 2 },
      { a: "y", b: 3, c: null },
    ],
  ],
  [
    "sex,n\nTotal,9\nF,4",
    /Line 2[\s\S]*--keep-line all/,
    "--keep-line all",
    [
      { sex: "Total", n: 9 },
      { sex: "F", n: 4 },
    ],
  ],
])("%j stops with the line, the value and a flag that settles it", async (content, message, flag, records) => {
  const stopped = await demo(content);
  expect(stopped.said).toMatch(message);
  expect(stopped.records).toBeUndefined();
  expect((await demo(content, flag)).records).toEqual(records);
});

test.each([
  ["", /is empty/],
  ["2024-03-01T10:00:00Z,open\n2024-03-01T11:00:00Z,shut", /Line 1.*may be a record or the header/],
  ["Al,(415) 555-0101\nBo,(415) 555-0102", /Line 1.*may be a record or the header/],
  [HEADER, /no records below the header/],
  [Buffer.from("name\nZoë", "latin1"), /not UTF-8/],
  ['a,b\n"two\nlines",1\nx,2,3\ny,4\nz,5', /Line 4, "x \| 2 \| 3", has 3 cells/],
  ['a,b\nx,1\ny,"2\nz,3', /Line 3.*quote/],
  ["name,note,town\nAl,x,Rome\nBo, Jr,y,", /Line 3.*has 4 cells, but the header has 3/],
  ["firm,zip\nShell,02134\nTotal,75001", /Line 3.*sums no column[\s\S]*--keep-line N/],
  [
    "qty,price\n1,2\n3,#DIV/0!",
    /written\.\nLine 3: price is "#DIV\/0!", which is text and not a number\.\n.*--text COLUMN/,
  ],
  ["date\n45293\n45294", /Line 2: "45293".*serial number/],
  ["date\n2024-02-28\n2024-02-30", /Line 3: date is "2024-02-30"/],
  ["day\n25/01/2024\n01/25/2024\n01/02/2024", /Line 4.*written both ways/],
  ["rate\n15%\n0.15", /Line 3: "0.15".*is not in %/],
  ["start,end\n2024-03-02,2024-03-01", /Line 2: end is 2024-03-01, before start/],
  ["net,vat,gross\n10,2,12\n20,4,24\n30,6,63", /Line 4: gross is 63, but net \+ vat is 36/],
])("%j gives no records, and says why", async (content, message) => {
  const { said, records } = await demo(content);
  expect(said).toMatch(message);
  expect(records).toBeUndefined();
});

describe("the two roles", () => {
  function table() {
    const path = join(tempDir(), "in.csv");
    writeFileSync(path, `${CLEAN}\nTotal,,5,,`);
    return readTable(path, readOptions([]));
  }
  const right = RECORDS.map((record, index) => ({ _line: index + 2, ...record }));

  test("the generator repairs what the review names, and nothing else", async () => {
    const { generate } = ruleBasedGenerator(table());
    const { output } = await generate({});
    const repaired = async (fix) =>
      (await generate({ previous: { output, review: { items: [{ status: "fail", fix }] } } })).output.records;
    expect(await repaired("Try harder.")).toEqual(output.records);
    expect(await repaired("Remove the records of lines: 4")).toEqual(output.records.slice(0, 2));
    expect((await repaired("Convert the cells of columns: qty"))[0]).toEqual({ ...output.records[0], qty: 2 });
  });

  test.each([
    ["a dropped row", [right[0]], "rows"],
    ["a repeated row", [...right, right[1]], "rows"],
    ["swapped day and month", [right[0], { ...right[1], date: "2024-03-02" }], "values"],
    ["wrong numbers that add up", [right[0], { ...right[1], price: 2.5, total: 7.5 }], "values"],
    ["a blanked value", [right[0], { ...right[1], total: null }], "values"],
    ["an invented field", [right[0], { ...right[1], vat: 1 }], "shape"],
  ])("the evaluator fails %s", async (_, records, id) => {
    const { criteria, evaluator } = checksFor(table(), readOptions([]));
    const { items } = await runEvaluator(evaluator, { criteria, output: { records } });
    expect(items.filter(({ status }) => status === "fail").map(({ criterionId }) => criterionId)).toEqual([id]);
  });

  test("a number is read as Intl wrote it", () => {
    const styles = fc.constantFrom(
      ["en-US", "point"],
      ["en-IN", "point"],
      ["de-CH", "point"],
      ["de-DE", "comma"],
      ["fr-FR", "comma"],
    );
    const property = fc.property(fc.integer({ min: -1e9, max: 1e9 }), styles, (size, [locale, style]) => {
      expect(readCell((size / 1000).toLocaleString(locale), { kind: "number", style })).toBe(size / 1000);
    });
    fc.assert(property, { seed: 1, numRuns: 200 });
  });

  test("--claude gets the table and then the review, and its wrong value does not pass", async () => {
    const mock = await mockClaude([
      { json: { records: [right[0], { ...right[1], qty: 4 }] } },
      { json: { records: right } },
    ]);
    onTestFinished(mock.close);
    vi.stubEnv("ANTHROPIC_BASE_URL", mock.url);
    vi.stubEnv("ANTHROPIC_API_KEY", "");
    expect((await demo(CLEAN, "--claude")).said).toMatch(/set ANTHROPIC_API_KEY/);

    vi.stubEnv("ANTHROPIC_API_KEY", "dummy-key");
    const { result, records } = await demo(CLEAN, "--claude");
    expect([result.attempts, records]).toEqual([2, RECORDS]);
    expect(mock.requests[0].text).toContain("Ink, blue");
    expect(mock.requests[1].text).toContain('Line 3: qty is 4, but the file has "3".');
  });
});
