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
  "Fees;March\n\nname;fee\nAna;40,50\nBo;12,00",
  "name;fee\n\nAna;40,50\n\nBo;12,00\n\n",
  "name;fee\nAna;40,50\nBo;12,00\n;52,50",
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

test.each([
  ["ask,lang,expected\nWhere?,en,Here\nDi mana?,id,Sini\nWo?,de,Hier", "1 2 3", /from ask, lang of/],
  ["city,state\nBoise,ID\nReno,NV", "1 2", /row 2 is an item \(if it is the header/],
  ["city,state\n\nReno,NV\n\nBoise,ID\n\nBend,OR", "1 2 3", /from city, state of/],
  [",lang,word\n0,id,air\n1,en,water", "1 2", /from lang, word of/],
  ["Exported,2026-12-01\nid,text\na,Hi\nb,Bye", "a b", /above row 2 is left out/],
  ["Words,Dec 2026\n\nword,lang\nair,id\nwater,en", "1 2", /from word, lang of/],
  ["Owner,Ana\n\nid,How are you?\na,Fine\nb,Well", "a b", /above row 3 is left out/],
  ["Owner,Ana\nid,text\nc-1,Hi\nc-2,Bye", "c-1 c-2", /above row 2 is left out/],
  ["Eval set,Dec 2026\n\nquestion,expected\nPeru?,Lima", "1", /from question of/],
  ["Eval set,Draft\n\nquestion,expected\nPeru?,Lima", "1", /from question of/],
  ["name,city\n\nAna,Lima\nBo,Rome", "1 2", /row 3 is an item \(if it is the header/],
  ["name,fee\nAna,1\n\nBo,free\nCy,3", "1 2 3", /from name, fee of/],
  ["Sales,,\nregion,2023,2024\nNorth,1,2", "1", /from region, 2023, 2024 of/],
  ["id,keyword\n1,average\n2,median\n3,sum", "1 2 3", /named by id$/],
  ["keyword,id\nmean,1\nsum,2", "1 2", /named by id$/],
  ["n,keyword\n1,average\n2,median\n3,sum", "1 2 3", /column\)$/],
  ["who,ask,fee\nAna,Why?,10\nBo,How?,20\n,,30", "1 2", /row 4 is left out, as a total/],
  ["who,ask,fee\nAna,Why?,10\nBo,How?,20\n,,31", "1 2 3", /a value is empty in 1/],
  ["day,temp,rain\n1,20,0\n2,21,5\n3,,1", "1 2 3", /a value is empty in 1/],
  ["who,qty,fee\nAna,1,5\nBo,1,6\n,2,7", "1 2 3", /a value is empty in 1/],
  ["Name,Plan 2025\n\nAna,Grow\nBo,Hold", "1 2", /from Name, Plan 2025 of/],
  ["Staff,,\nNo.,Name,Dept.\n1,Ana,HR\n2,Bo,IT", "1 2", /from No., Name, Dept. of/],
  ["Survey,\nWhat is your name?,How old are you?\nAna,30", "1", /above row 2 is left out/],
  ["Sales,,\n2023,2024,2025\n1,2,3", "1", /from 2023, 2024, 2025 of/],
  ["a,b\n1,1\n2,2\n3,3", "1 2 3", /column\)$/],
  ["customer_id,ask\n17,Why?\n17,How?", "1 2", /from customer_id, ask of .* since customer_id repeats/],
  ["order_id,ask\n17,Why?\n,How?", "1 2", /from order_id, ask of .* since order_id repeats or is missing/],
])("the header and the rows of %j are told apart", (text, ids, said) => {
  const { list, lines } = inputsIn({ "a.csv": text });
  expect([list.map(({ id }) => id).join(" "), lines[0]]).toEqual([ids, expect.stringMatching(said)]);
});

test.each(["Trace:\n\tat Foo.bar", "a\tb\nc", 'Say "no"\nb\tc'])(
  "a TSV's quoted cell stays whole: %j",
  async (cell) => {
    expect(await read({ "a.tsv": `id\ttext\na\t"${cell.replaceAll('"', '""')}"\nb\tHi\n` })).toEqual([
      ["a", cell],
      ["b", "Hi"],
    ]);
  },
);

test.each([
  "Ana,30\nBo,41\nCy,27",
  "ana@example.com;Lima\nbo@example.com;Rome",
  "Write a poem about rain.\nName three large rivers.\nExplain how tides work.",
  "2026-12-01,Late again\n2026-12-02,On time",
  "Where is Lima?,Peru\nWhere is Rome?,Italy",
  "1,Where is my order?\n2,I want a refund.\n3,The box was broken.",
  "Rent,-$20.00\nTea,-$3.00",
  "写一首诗。\n解释潮汐。",
])("a file with no header loses no row, but is refused: %j", (text) => {
  expect(() => inputsIn({ "a.csv": text })).toThrow(/seems to have no header: row 1/);
});

test("a header that looks a little like data is taken, and --columns settles a doubt", () => {
  for (const text of [
    "0,1\n5,6\n7,8",
    "Student,1,2,3\nAna,5,4,3\nBo,1,2,2",
    "Product,202401,202402\nTea,5,4\nRum,1,2",
    "Name,Please describe your stay.\nAna,It was very good.\nBo,It was too loud.",
    "What did you like?\nThe tea was good.\nI liked it all.",
    "When,10\n2026-12-01,3\n2026-12-02,4",
  ])
    expect(inputsIn({ "a.csv": text }).list, text).toHaveLength(2);
  expect(inputsIn({ "a.csv": "size,10\nS,1\nM,2" }, { columns: ["size,10"] }).list).toHaveLength(2);
});

test.each([
  [{ prompt: "Hi", response: "Hello" }, "Hi"],
  [{ prompt: "Hi", chosen: "Hello", rejected: "Go" }, "Hi"],
  [
    {
      conversations: [
        { from: "human", value: "Hi" },
        { from: "gpt", value: "Hello" },
      ],
    },
    '[{"from":"human","value":"Hi"}]',
  ],
  [{ user_input: "Hi", chatgpt_response: "Hello" }, "Hi"],
  [{ user: "ana", reply: "Fine" }, "user: ana\nreply: Fine"],
  [{ name: "Ana", response: "Fine" }, "name: Ana\nresponse: Fine"],
])("a reply is withheld where it answers a prompt: %j", async (row, text) => {
  expect(await read({ "a.jsonl": JSON.stringify(row) })).toEqual([["1", text]]);
});

test("a test file that is no table is refused, since the writer would see its answers", async () => {
  const files = { "in/a.yaml": "- vars:\n    ask: Peru?\n  assert:\n    - value: Lima", "b.yaml": "labels:\n  app: x" };
  expect(() => inputsIn(files)).toThrow(/seems to hold answers, under assert/);
  expect(() => inputsIn({ "a.json": '{"Question" : "2+2", "Ground Truth" : 4}' })).toThrow(/under Ground Truth/);
  expect(inputsIn({ "a.json": '{"po":1,"expected_delivery":"May","note":"Input: none"}' }).list).toHaveLength(1);
  expect(inputsIn(files, {}, ["in"]).list).toHaveLength(1);
  expect(inputsIn(files, {}, ["b.yaml"]).list).toHaveLength(1);
});

test("answers are known by their names, with dots or a remark too", async () => {
  const shown = ["question", "target.language", "output_format", "answer_id"];
  const dotted = ["Expected.Response", "ground.truth", "answer.1", "outputs.text", "answers.text", "Answer (max. 5)"];
  const names = [...shown, ...dotted, "output_answer", "answer_text", "label_text", "gt", "correct"];
  const rows = await read({ "a.csv": `id,${names}\na,${names.map(() => "x")}` });
  expect(rows).toEqual([["a", shown.map((name) => `${name}: x`).join("\n")]]);
});

test.each([
  [
    {
      qas: [
        { q: "A?", answer: "a" },
        { q: "B?", answer: "b" },
      ],
    },
    '[{"q":"A?"},{"q":"B?"}]',
    'qas.answer: ["a","b"]',
  ],
  [{ a: { b: [[{ q: "A?", c: { gold: 1 } }]] } }, '[[{"q":"A?","c":{}}]]', "a.b.c.gold: 1"],
  [{ lines: [{ label: "Bolt", reference: "B-1" }] }, '[{"label":"Bolt","reference":"B-1"}]', undefined],
  [{ choices: [{ label: "A", correct: true }] }, '[{"label":"A"}]', "choices.correct: true"],
  [{ messages: [{ role: "user" }, { role: "assistant", content: "Hi" }] }, '[{"role":"user"}]', "messages.answer: Hi"],
  [{ messages: [{ role: "assistant" }, { role: "user" }] }, '[{"role":"assistant"},{"role":"user"}]', undefined],
])("answers in a list are withheld, and the row is kept as written: %j", async (row, text, withheld) => {
  const [input] = inputsIn({ "a.jsonl": JSON.stringify(row) }).list;
  expect(await input.read()).toEqual({ text, withheld });
  expect([input.fields(), input.asInObjective()]).toEqual([row, JSON.stringify(Object.values(row)[0])]);
});

test("an output is exact, and an input keeps its indentation, except in an item that version 0.2 began", async () => {
  const code = "    x = 1\n    return x\n";
  const files = { "a.jsonl": JSON.stringify({ lang: " py ", code, tags: [{ answer: "ok" }] }) };
  const contentOf = (outputColumn) => inputsIn(files, { outputColumn }).list[0].read();
  expect((await contentOf("code")).output).toBe(code);
  expect(await contentOf("tags")).toEqual({ text: `lang: py\ncode:\n${code.trimEnd()}`, output: '[{"answer":"ok"}]' });
  expect(inputsIn(files).list[0].asInObjective()).toBe(`lang: py\ncode: ${code.trim()}\ntags: [{"answer":"ok"}]`);
  expect(await read({ "a.txt": `\n${code}` })).toEqual([["a.txt", code.trimEnd()]]);
});

test("a JSON object that wraps a list gives its rows, and any other says that it is one item", async () => {
  const list = [{ input: "Peru?", target: "Lima" }];
  for (const wrapped of [{ list }, { name: "Capitals", tags: ["easy"], examples: list }])
    expect(await read({ "a.json": JSON.stringify(wrapped, null, 2) })).toEqual([["1", "Peru?"]]);
  const lines = [{ name: "Bolt", label: "B-1" }];
  const documents = [
    { tests: lines, data: lines },
    { invoice: 7, lines },
    { patient: "Ana", tests: [{ name: "Iron", value: 5 }] },
    { messages: [{ role: "user", content: "Hi" }] },
  ].map((one) => ({ "a.json": JSON.stringify(one) }));
  for (const files of [...documents, { "tests.yaml": "- vars:\n    q: Peru?\n" }])
    expect(inputsIn(files).lines[1]).toMatch(/is one item, and the writer sees any answers/);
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
  ["a.csv", "question,,\nWhere is my order?,urgent,Bob\nRefund?,low,Al", /row 2, .* column 2, which has no name/],
  ["a.csv", "name,\nAna,4\nBo,5", /row 2, .* column 2, which has no name/],
  ["a.csv", "id,expected\na,Hi", /no column to work from/],
  ["a.tsv", 'text\n"Fine\nBroken\n11"', /row 2, opens a quotation/],
])("%s is refused with its cause: %j", (name, content, cause) => {
  expect(() => inputsIn({ [name]: content })).toThrow(cause);
});

test("a table past a limit is refused", () => {
  expect(() => inputsIn({ "a.csv": "a\n".repeat(1_000_001) })).toThrow(/limit of a million lines/);
});
