import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readInputs } from "../../src/cli/inputs/inputs.js";
import { tempDir } from "../support/temp.js";

function inputsIn(files, flags = {}, paths = [Object.keys(files)[0]]) {
  const dir = tempDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return readInputs(
    paths.map((path) => join(dir, path)),
    flags,
    [join(dir, "work")],
  );
}

const read = (...args: Parameters<typeof inputsIn>) =>
  Promise.all(inputsIn(...args).list.map(async (input) => [input.id, (await input.read()).text]));

const CALLS = [
  ["007", "Hello, Zoë; two\nlines"],
  ["b", "Bye, then, all"],
];

test.each([
  ["a.csv", 'id,text\n007,"Hello, Zoë; two\nlines"\nb,"Bye, then, all"\n'],
  ["a.CSV", '\ufeffID ;Text\r\n007;"Hello, Zoë; two\r\nlines"\r\n;\r\n\r\nb;Bye, then, all'],
  ["a.csv", 'Calls, March;\nExported;today\n\ncall_id;text;\n007;"Hello, Zoë; two\nlines";\nb;Bye, then, all;\n'],
  ["a.tsv", 'sep=\t\ntext\tCall ID\n"Hello, Zoë; two\nlines"\t007\nBye, then, all\tb\n'],
  ["a.jsonl", '\ufeff{"id":"007","text":"Hello, Zoë; two\\r\\nlines"}\r\n\r\n{"text":"Bye, then, all","id":"b"}'],
  ["a.json", '[{"id":"007","text":"Hello, Zoë; two\\nlines"},\n{"text":"Bye, then, all","id":"b"}]'],
  ["a.csv", ',id,text\n0,007,"Hello, Zoë; two\nlines"\n1,b,"Bye, then, all"\n'],
  ["a.csv", 'id, text\n007, "Hello, Zoë; two\nlines"\nb, "Bye, then, all"\n'],
  ["a.tsv", Buffer.from('\ufeffid\ttext\r\n007\t"Hello, Zoë; two\nlines"\r\nb\tBye, then, all', "utf16le")],
])("%s gives the same inputs however it was saved: %j", async (name, text) => {
  expect(await read({ [name]: text })).toEqual(CALLS);
});

test.each([
  "name;fee\nAna;40,50\nBo;12,00",
  "Fees, March\n\nname;fee\nAna;40,50\nBo;12,00",
  "# Exported, today\nname;fee\nAna;40,50\nBo;12,00",
  ";name;fee\n0;Ana;40,50\n1;Bo;12,00",
  ";Money\nname;fee\nAna;40,50\nBo;12,00",
  "name;fee\n;EUR\nAna;40,50\nBo;12,00\n;\nTotal;52,50",
  "name;fee\nAna;40,50\nname;fee\nBo;12,00",
])("a table with no id gives its rows and no others: %j", async (text) => {
  expect(await read({ "a.csv": text })).toEqual([
    ["1", "name: Ana\nfee: 40,50"],
    ["2", "name: Bo\nfee: 12,00"],
  ]);
});

test("a row is left out only with a word, and not for looking a little like a total or units", () => {
  const { lines } = inputsIn({ "a.csv": "name,fee\n,EUR\nAna,4\nTotal,4" });
  expect(lines[0]).toMatch(/row 4 is left out, as a total; row 2 is left out, as a row of units/);
  expect(inputsIn({ "a.csv": "name,fee,text\nAna,free,Hi\nBo,3,Hi\nTotal,4,Our fuel card" }).list).toHaveLength(3);
});

test("a quotation mark in a TSV joins no rows", async () => {
  expect(await read({ "a.tsv": 'id\ttext\na\t"Fine, she said\nb\tBroken\nc\tIt is 11"\n' })).toEqual([
    ["a", '"Fine, she said'],
    ["b", "Broken"],
    ["c", 'It is 11"'],
  ]);
});

test("a JSONL line has its own keys, and every digit", async () => {
  const lines = '{"id":9007199254740993,"a":{"n":[0.12345678901234567891]}}\n{"id":2,"b":"\\"9007199254740993"}';
  expect(await read({ "a.jsonl": lines })).toEqual([
    ["9007199254740993", 'a: {"n":["0.12345678901234567891"]}'],
    ["2", 'b: "9007199254740993'],
  ]);
});

test("answers are withheld, also inside an object, and --columns chooses otherwise", async () => {
  const row = { target_language: "fr", item: { ask: "Cat", correct_label: "chat" }, expectedOutput: "Chat", target: 1 };
  const contentOf = (flags) => inputsIn({ "a.jsonl": JSON.stringify(row) }, flags).list[0].read();
  expect(await contentOf({})).toEqual({
    text: "target_language: fr\nitem.ask: Cat",
    withheld: "item.correct_label: chat\nexpectedOutput: Chat\ntarget: 1",
  });
  expect((await contentOf({ columns: ["item.ask, Target"] })).text).toBe("item.ask: Cat\ntarget: 1");
  expect(() => contentOf({ columns: ["asked"] })).toThrow(/no column asked/);
});

test("several columns are named in the input, --id picks one, and rows with no id are numbered", async () => {
  const rows = await read({ "a.csv": "Calls\nname,text\nAna,Lost ID\nBo,Bye\nCy,\nDi,Hi" });
  expect(rows.slice(1, 3)).toEqual([
    ["2", "name: Bo\ntext: Bye"],
    ["3", "name: Cy\ntext: (empty)"],
  ]);
  expect(await read({ "a.csv": "name,text\nBo,Bye" }, { id: "Name" })).toEqual([["Bo", "Bye"]]);
});

test("a folder gives its files in order, without hidden ones or the batch's own, and named files the same ids", async () => {
  const files = { "10.txt": "\ufeffTen\r\n", "9.txt": "Nine", "old/1.md": "One", ".DS_Store": "\0", "work/x": "x" };
  const all = [
    ["9.txt", "Nine"],
    ["10.txt", "Ten"],
    ["old/1.md", "One"],
  ];
  expect(await read(files, {}, ["."])).toEqual(all);
  expect(await read(files, {}, ["9.txt", "10.txt", "old", "9.txt"])).toEqual(all);
});

test.each([
  ["a.csv", "id,text\na,Hi\na,Bye", /row 3, has the same id as row 2/],
  ["a.csv", "id,text\na,Hi, there", /row 2, has a value in column 3/],
  ["a.csv", 'id,text\na,"Hi\nb,Bye', /row 2, has a quotation mark/],
  ["a.csv", "id,text\na,Hi\n,Bye", /row 3, has no id/],
  ["a.csv", "id,text\na,Hi\nb,", /row 3, has nothing but its id/],
  ["a.csv", "name,text\na,Hi\nb,Bye\nEnd of report", /row 4, has one cell/],
  ["a.csv", "id,text\n", /holds no inputs/],
  ["a.csv", Buffer.from("id,text\na,Zoë", "latin1"), /not UTF-8/],
  ["a.jsonl", '{"id":1,"text":"Hi"}\n{"id":', /line 2: /],
  ["a.csv", "text\nHello, Ana.\nBye, Bo.\n", /row 2, has a value in column 2/],
  ["a.csv", "id,expected\na,Hi", /no column to work from/],
  ["a.tsv", 'text\n"Fine\nBroken\n11"', /row 2, opens a quotation/],
])("%s is refused with its cause: %j", (name, content, cause) => {
  expect(() => inputsIn({ [name]: content })).toThrow(cause);
});

test("a table past a limit is refused", () => {
  expect(() => inputsIn({ "a.csv": "a\n".repeat(1_000_001) })).toThrow(/limit of a million lines/);
});
