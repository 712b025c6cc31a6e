import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { readInputs } from "../../src/cli/inputs/inputs.js";
import { tempDir } from "../support/temp.js";

function read(files, name = Object.keys(files)[0], id = undefined) {
  const dir = tempDir();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), content);
  }
  return readInputs(join(dir, name), id, [join(dir, "work")]).list.map((input) => [input.id, input.read()]);
}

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
])("%s gives the same inputs however it was saved: %j", (name, text) => {
  expect(read({ [name]: text })).toEqual(CALLS);
});

test("several columns are named in the input, --id picks one, and rows with no id are numbered", () => {
  const files = { "a.csv": "Calls\nname,text\nAna,Lost ID\nBo,Bye\nCy,\nDi,Hi" };
  expect(read(files)[2]).toEqual(["3", "name: Cy\ntext: (empty)"]);
  expect(read(files)[1]).toEqual(["2", "name: Bo\ntext: Bye"]);
  expect(read({ "a.csv": "name,text\nBo,Bye" }, "a.csv", "Name")[0]).toEqual(["Bo", "Bye"]);
});

test("a folder gives its files in order, without hidden ones or the batch's own", () => {
  const files = { "10.txt": "\ufeffTen\r\n", "9.txt": "Nine", "old/1.md": "One", ".DS_Store": "\0", "work/x": "x" };
  expect(read(files, ".")).toEqual([
    ["9.txt", "Nine"],
    ["10.txt", "Ten"],
    ["old/1.md", "One"],
  ]);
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
  ["a.jsonl", '{"id":12345678901234567890,"text":"Hi"}', /too long/],
  ["a.xlsx", "PK", /Save it as one of those/],
])("%s is refused with its cause: %j", (name, content, cause) => {
  expect(() => read({ [name]: content })).toThrow(cause);
});
