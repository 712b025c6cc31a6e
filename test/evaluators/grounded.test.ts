import { evaluate, mapOutput, regrade, runSprint, stages } from "harness-kit";
import { grounded, modelJudge, yesNoJudge } from "harness-kit/evaluators";
import { describe, expect, it } from "vitest";
import { criteriaOf, sprint } from "../core/helpers.js";
import { pdfOf } from "../documents/files.js";

async function verdict(source, output, options = {}) {
  const evaluator = grounded({ sources: { doc: source }, ...options });
  return (await evaluate(evaluator, { criteria: criteriaOf("a"), output })).items[0];
}

/** Each row is a source, the values that it holds, those that it does not, and a locale. */
function holds(rows, asOutput = (value) => ({ value })) {
  it.each(rows)("%j", async (source, there, absent, locale) => {
    const passing = [];
    for (const value of [...there, ...absent]) {
      if ((await verdict(source, asOutput(value), { locale })).status === "pass") passing.push(value);
    }
    expect(passing).toEqual(there);
  });
}

describe("numbers", () => {
  holds([
    [
      "Summe 1.234,50 €",
      [1234.5, "€1,234.50", "1234.5", "EUR 1 234,50"],
      [234.5, 1.234, 1234, 50, "$1,234.50", -1234.5],
    ],
    ["Total: 1\u202f234,50", [1234.5], [234.5, 1]],
    ["CHF 1'234.50 and ₹1,23,456", [1234.5, 123456], [234.5, 23456]],
    ["2 150.00, in all 1,300.00", [2, 150], [2150]],
    ["2 150.00", [2150], [150]],
    ["2 150.00, 10 000", [2, 150, 10_000], [2150, 10], "en"],
    ["Call 555-1234", [], [555, 1234]],
    ["2\t150,00", [2, 150], [2150]],
    ["RM3.00 75.00SR 5kg No.9 .50", [3, 75, 5, 9, 0.5], [0, 50, 300]],
    ["Refund -5.00, fee (7.25), € -9,32", [-5, -7.25, 7.25, -9.32], [5, 9.32]],
    ["INV-2024-001 A4 tel 03-91321611 1/2", [], [2024, 1, 4, 91321611, 2]],
    ["10-20 seats for a 30-day term", [10, 20, 30], [-20]],
    ["25/12/2016 13:51:47", [], [25, 12, 2016, 13, 51]],
    ["$1.2 million, €40k, 3万円, a 5m rope", [1_200_000, 40_000, 30_000, 5], [1.2, 40, 3, 5_000_000]],
    ["VAT 19%", [19, "19 %"], ["€19", 0.19]],
    ["It weighs 1.234", [1.234, 1234], []],
    ["It weighs 1.234", [1234], [1.234], "de"],
    ["1,234 units at 2.50", [1234], [1.234]],
    ["It costs $1,234", [1234], [1.234]],
    ["nail,2,150.00\n7,40,3", [2, 150, 40], [2150, 7.4]],
    ["合計 １，２３４円, ٤٥٦", [1234, 456], [234]],
    ["Order 12345678901234567891, 00123", ["12345678901234567891", "00123"], ["12345678901234567892", "0123"]],
    [{ rows: [{ price: 1.234, note: "two\nlines" }] }, [1.234, "two lines"], [1234, 0]],
    ['rows: [{"text":"Total\\n12.50 f\\u00fcr Tee"}]', [12.5, "für Tee"], []],
  ]);

  describe("with two readings", () => {
    holds([
      ["Seats: 5\nPrice: $20.00", ["5"], ["5,000", "5.000"]],
      ["Seats: 5, 1.5 tons", ["5"], ["5,000", "1,500"]],
      ["Total $1.25", ["1.250"], ["1,250"]],
      ["Weight 5.000", ["5.000", 5], []],
      ["Summe 1.250,00 €", ["€1,250", "1.250"], []],
      ["Unleaded $3.459/gal\nTotal $36.40", ["$3.459", 3.459], ["$3,459"]],
      ["Diesel 1,659 €/l\nSumme 66,56 €", ["1,659 €", 1.659], ["1.659 €"]],
      ["1 EUR = 1.085 USD, 1 USD = 1,350 KRW", [1.085, "1.085 USD", 1350], [1085, 1.35]],
    ]);
  });

  describe("with a currency or a unit", () => {
    holds([
      ["Total $50.00 CAD", ["CAD", "$50", "CAD 50", "$50.00 CAD"], ["USD", "USD 50.00"]],
      ["AUD $50.00", ["AUD", "A$50", "AUD $50.00"], ["USD", "50 USD"]],
      ["120.00 USD 110.40 EUR", ["120 USD", "110.40 EUR"], ["110.40 USD", "120 EUR"]],
      ["2 RM 20.00 RM 40.00", ["RM20", "RM40"], ["$20", "$40"]],
      ["Netto 100,00 € 19 % MwSt", ["€100", "19%"], ["$100", "€19"]],
      ["Dose: 5 mg daily, 7 boxes, 9\tml", [5, "5mg", "5 milligrams", "9 ml"], ["5 g", "$5", "7 mg"]],
      ["BP 120/80, file 130/70", [120, 80, "120/80"], [130]],
      ["ZIP 02134, qty 02", ["02134", 2134, "2"], ["2134"]],
      ["1½ hours", ["1½"], [2, 11]],
      ["5.00 € 3 Stück", [5, "€5"], ["$5"]],
      ["Item\tPrice (EUR)\nTea\t5.00", ["€5", "5 EUR"], ["$5", "5 USD"]],
      ["Tea 5.00", ["$5", "€5"], []],
      ["Rm 204, Seoul KR, 請求元\nTea 5.00", ["$5", "5円"], []],
      ["Five Thousand Dollars per month, Total EUR incl. VAT", ["USD", "€"], ["GBP"]],
      ["The CAD drawings: $50", ["USD", "USD 50"], ["EUR"]],
      ["Total $50, payable in CAD funds", ["CAD", "$50"], ["USD", "USD 50"]],
      ["Paint $1,250/gal, fuel $3.459/gal", [1250, 3.459], [1.25, 3459]],
    ]);
  });

  describe("below zero", () => {
    holds([
      ["Operating loss\t(800)\t(1,200)\nthree (3) days", [-800, -1200, "(800)", "(3)"], [-3]],
      ["Loss $ (800)", [-800, "$ (800)"], ["-€800"]],
      ...["(1.234,50 €)", "1.234,50 €-", "1,234.50 DR"].map((text) => [text, [-1234.5, text], []]),
      ["Discount\t- 15,00 €\n- 3.00\nTea - 4.00", [-15], [-3, -4]],
      ...["(-) 500.00", "-$   500.00", "-Rs. 500.00", "△500"].map((text) => [text, [-500, text], [500]]),
      ["Total:-Rs. 500/- ▲5%", [500, 5], [-500]],
      ["Index ▲1,200", [1200, -1200], []],
      ["Profit 1,234.50", [], ["(1,234.50)"]],
    ]);
  });

  describe("in cells", () => {
    holds([
      ["name,id,amount\nCafé,7,120.50\nAcme Inc.,8,130.50", [7, 120.5, 130.5], [7120.5, 8130.5]],
      ['sku,qty,price\nA1,10,200\n"B, 2",5,"1,120"', [10, 200, 1120, "A1", "A1,10,200"], [10_200, 120]],
      ["qty,price\n10,200\n4,75", [10, 200, 75], [10_200, 4.75]],
      ["Shop\nMain St,Leeds\nTotal 1,234.50", [1234.5], [234.5]],
      ["No.5,Jalan Satu,Taman Dua\nTotal 1,234.50 Paid 2,000.00", [1234.5, 2000], [234.5]],
      ["Shop 4,MG Road,Pune\nTotal Rs. 1,23,456.00", [123_456], [456]],
      ["name,qty,price\nItem 1,100,200\nItem 2,300,400", [100, 400], [1_100_200]],
      ["Artikel;Preis,netto\nSchraube;1,50\nMutter;0,75", [1.5, 0.75], [50]],
      ["month,sales\nJan,1500\n7,250", ["Jan,1500", "7,250"], ["Feb,1500", 7250]],
      ["Dear Ann,\nYou owe 1,234.50", [1234.5], [234.5]],
      ["您好，请查收，谢谢\n合计1,234元，含税", [1234], [234]],
      ['{"a":[100,200]}', [100, 200], [100_200]],
      ["Jan\t1500\nMar\t2100\n15 Mar\t2000", [1500, 2100, 2000], ["2000-03-15"]],
      ["Jan,1500\nRent for March 1850, due April 2024", [1500, 1850, "2024-04"], [2024]],
    ]);
  });

  describe("with a scale", () => {
    holds([
      ["3万5000円", [35_000, "¥35,000"], [5000, 30_000]],
      ["1億2,500万円、2千5百万円", [125_000_000, 25_000_000], [100_000_000, 2500, 2000]],
      ["Total 50.00\nThousand Oaks, CA, $2\nmillion", [50, 2_000_000], [50_000, 2]],
      ["It rose in week 3 to $5 million", [3], [3_000_000]],
      ["合計 1,200\n千葉県", [1200], [1_200_000]],
      ["$5-10 million, or $700 to $1.5 million", ["$5 million", "$10 million", "$700"], ["$5", "$700 million"]],
    ]);
  });

  it("takes a year from a date, and a share from a percentage, for a field that is named so", async () => {
    expect((await verdict("3 May 2016, VAT 19%", { year: 2016, vatRate: 0.19 })).status).toBe("pass");
  });
});

describe("dates", () => {
  holds([
    [
      "am 3. März 2024",
      ["2024-03-03", "March 3, 2024", "03.03.24", "2024-03", "2024-03-03T00:00:00.000Z"],
      ["2024-03-04", "2023-03-03"],
    ],
    ["04/03/18", ["2018-03-04", "2018-04-03"], ["2004-03-18"]],
    ["04/03/18", ["2018-03-04"], ["2018-04-03"], "en-GB"],
    ["04/03/18", ["2018-04-03"], ["2018-03-04"], "en-US"],
    ["25/12/2016", ["2016-12-25"], [], "en-US"],
    ["30 DEC 17  18:40:05", ["2017-12-30", "2017-12-30T18:40:05", "6:40 PM"], ["2017-12-30T18:41:00", "6:40"]],
    [
      "05-JAN-2017, 1er août 2021, 2 de mayo de 2020, 7 июня 2019",
      ["2017-01-05", "2021-08-01", "2020-05-02", "2019-06-07"],
      [],
    ],
    ["令和6年3月3日, 平成元年5月1日, 民國113年7月9日", ["2024-03-03", "1989-05-01", "2024-07-09"], ["2023-03-03", 6]],
    [
      "2024-03-03T14:00:00+01:00, 2024-05-01T09:00:00Z",
      ["2024-03-03T14:00:00", "2024-03-03T14:00:00+01:00", "2024-05-01T09:00:00+00:00"],
      ["2024-03-03T14:00:00Z", "2024-03-03T14:00:00-01:00"],
    ],
    [
      "14:00:00 +0100, 15:00:00+01, 09:15:00 -12.50",
      ["14:00:00+01:00", "15:00:00+01:00", -12.5],
      ["14:00:00Z", "15:00:00Z"],
    ],
    ["August 3 , 2014", ["2014-08-03"], []],
    ["２０２４年３月３日", ["2024-03-03"], ["2024-03-30"]],
    ["01.05.2014-31.05.2014, 25032018", ["2014-05-01", "2014-05-31", "2018-03-25"], []],
    ["13 March 2024, 11/12/2020, REF-2022-01-02-7", [], ["2024-03-03", "1/12/2020", "2022-01-02"]],
    ["Jan 1 - Jan 31, 2024", ["2024-01-01", "2024-01-31", "Jan 1"], ["2023-01-01"]],
    ["15 Dec to 14 Jan 2024", ["2023-12-15"], ["2024-12-15"]],
    ["01.03.-31.03.2024", ["2024-03-01", "2024-03-31"], [1.03]],
    ...["3–5 March 2024", "March 3-5, 2024", "3.-5.3.2024"].map((text) => [
      text,
      ["2024-03-03", "2024-03-05", text],
      ["2024-03-04", 3, 5],
    ]),
    ["Room 3 - 5 March 2024, 1 Jan 24 - 31 Jan 24", [3, "2024-01-01"], ["2024-01-24"]],
    ["2:00-3:30 PM, 11-1pm", ["14:00", "15:30", "11:00", "13:00"], ["2:00 AM", "23:00"]],
    ["16.45 Uhr, 3.30pm, 14h30, CHF 9.50 am Montag", ["16:45", "15:30", "14:30", "16.45 Uhr", 9.5], [3.3, "9:50"]],
    [
      "In 2024-03-15 09:00\nOut 2024-03-16 17:30\nLunch 12:00",
      ["2024-03-15T09:00:00", "17:30", "2024-03-15T12:00:00"],
      ["2024-03-15T17:30:00"],
    ],
  ]);

  it("takes no code for a date, though the source has it", async () => {
    const dates = [
      "113/03/15",
      "Q3 2024",
      "20240303T120000Z",
      "030324",
      "081109 203615",
      "FY-2024",
      "on receipt",
      "3 March 2024, ref 88812",
    ];
    const source = `03/290900, INV-00123, ${dates.join("; ")}`;
    for (const date of dates) expect((await verdict(source, { date })).status, date).toBe("pass");
    expect((await verdict(source, { mandate: "INV-00123", dateCode: "03/290900" })).status).toBe("pass");
    expect((await verdict(source, { date: "03/290900", bill: { due_date: "INV-00123" } })).evidence).toBe(
      'date: "03/290900" is not a date.\nbill.due_date: "INV-00123" is not a date.',
    );
  });

  it("says that a date has two readings", async () => {
    expect((await verdict("04/03/18", { date: "2018-03-04" })).evidence).toMatch(/ambiguous.*2018-03-04 or 2018-04-03/);
  });
});

describe("names and ids", () => {
  holds([
    [
      "ENW HARDWARE\nCENTRE (M) SDN. BHD.",
      ["Enw Hardware Centre (M) Sdn Bhd"],
      ["Hardware Center", "ware", "ENW CENTRE"],
    ],
    ["the ofﬁce mainte-\nnance, non-refundable", ["Office maintenance"], ["refundable"]],
    ["客户要求退还\n全部押金", ["退还全部押金"], ["退还部分押金"]],
    [
      "INV-2024-001, j.smith@x.com",
      ["inv-2024-001", "j.smith@x.com"],
      ["INV-2024", "2024-001", "INV-2024-01", "smith@x.com", "jsmith@x.com"],
    ],
    ["IBAN DE89 3704 0044 0532 0130 00", ["DE89370400440532013000"], ["DE89 3704 0044", "DE89370400440532"]],
    ["Room 12.50, at -5 degrees", ["at -5 degrees"], ["Room 12 50", "Room 12", "at 5 degrees"]],
    ["NIP 774-00-01-454, see x.com/help, 1000-2000", ["7740001454", "x.com"], ["7740001", "10002000"]],
    ["Phone (415) 555-0132", ["415-555-0132", "4155550132"], ["415-555-0133", -415]],
    ["Total 5 €", ["EUR", "€"], ["USD"]],
    ["DIMILIKI Straße", ["dimiliki STRASSE"], []],
  ]);
});

describe("prose", () => {
  const source =
    'On 3 March 2024, order AB-1234 came to 1.234,50 €. Ana said "we will ship it by Friday, at the latest". ana@x.com';
  holds(
    [
      [
        source,
        [
          "1. It cost **€1,234.50** in March 2024.\n2. It was in 2024, on March 3rd [1].",
          "3. März 2024: “We will ship it … at the latest.” Write to ana@x.com about AB-1234.",
          "It's the team's order.",
        ],
        [
          "It cost €1,234.",
          "It took 3 days.",
          "It was in 2023.",
          "On 4 March.",
          "Order AB-1235.",
          "She said “we will ship it by Monday”.",
          "She said 'never again'.",
          "Ask bo@x.com.",
        ],
      ],
      ["Seats: 5\nPrice: $20.00", ["We sold 5 seats."], ["We sold 5,000 seats."]],
      ["1.250 Stück zu 2,50 €", ["1,250 at €2.50", "1.250 at €2.50"], []],
      ["1.250 Stück zu 2,50 €", ["They sold 1,250 units."], ["They sold 1,350 units."]],
      ["1,234 units at $2.50", ["Es sind 1.234 Stück."], []],
      ["Invoice 0042", ["Invoice 42 is due."], ["Invoice 420 is due."]],
      [
        "sku,qty,price\nA1,10,200\nJan,1500,3",
        ["A1,10,200", "The row `A1,10,200` is first."],
        ["A2,10,200", "We sold 10,200."],
      ],
      ["Dose: 5 mg daily", ["Take 5 milligrams.", "Nimm 5 Milligramm.", "Take 5."], ["Take 5 g daily."]],
      ["Payment within 30 days", ["A 30-day term.", "In 30 Tagen."], ["A 30% fee applies.", "In 30 months."]],
      ["$5-10 million", ["Between $5 and $10 million."], ["It is $5."]],
      ["Pulse\tReading\n60\t120/80", ["BP 120/80."], ["BP 80/120."]],
    ],
    String,
  );
});

describe("a verdict", () => {
  const receipt = "ACME STORES\nSubtotal 38.00\n\fDate 04.03.2018\nTotal 41.20\nRef XK-771";

  it("says where each value is", async () => {
    const { evidence } = await verdict(receipt, { total: 41.2, paid: true, tip: null });
    expect(evidence).toBe('total: "41.2" is in doc, page 2, line 2, as "41.20".');
  });

  it("names each field that is not there, and the nearest values of its kind", async () => {
    const output = { shop: "Acne Stores", items: [{ price: 42.1 }], date: "2018-03-05", ref: "XK-717" };
    expect((await verdict(receipt, output)).evidence.split("\n")).toEqual([
      expect.stringMatching(/^shop: "Acne Stores" is not in .*: "ACME STORES" \(doc, page 1, line 1\)/),
      expect.stringMatching(/^items\[0\]\.price: "42.1" is not in .*: "41.20" .*"38.00"/),
      expect.stringMatching(/^date: .*"04.03.2018"/),
      expect.stringMatching(/^ref: .*"XK-771"/),
    ]);
  });

  it("offers no part of one character as the nearest value", async () => {
    expect((await verdict("1½ hours", { hours: 1.5 })).evidence).not.toContain('""');
  });

  it.each([["note"], ["items.note"], ["items[].note"], ["items"]])("leaves out the field %s", async (name) => {
    const output = { items: [{ note: "Invented" }], total: 41.2 };
    expect((await verdict(receipt, output, { except: [name] })).status).toBe("pass");
    expect((await verdict(receipt, JSON.stringify({ ...output, other: "Invented" }), { except: [name] })).status).toBe(
      "fail",
    );
  });

  it("uses the sprint's sources, and gives the offsets into them", async () => {
    const generator = { generate: async ({ attempt }) => ({ output: { total: attempt === 1 ? 42.1 : 41.2 } }) };
    const text = `ﬁne ${receipt}`;
    const { review, attempts } = await runSprint(sprint({ sources: { text }, generator, evaluator: grounded() }));
    const start = text.indexOf("41.20");
    expect([attempts, review.items[0].locations]).toEqual([
      2,
      [{ source: "text", start, end: start + 5, field: "total" }],
    ]);
  });

  it("reads a PDF, and cannot rule on a scan", async () => {
    expect((await verdict(pdfOf("BT /F 12 Tf 9 9 Td (Total 41.20) Tj ET"), { total: 41.2 })).status).toBe("pass");
    expect(await verdict(pdfOf(""), { total: 41.2 })).toMatchObject({
      status: "error",
      evidence: expect.stringContaining("scan"),
    });
  });

  it("is an error with no sources, and an unknown locale is refused", async () => {
    expect((await runSprint(sprint({ evaluator: grounded() }))).error.message).toContain("no sources");
    expect(() => grounded({ locale: "en_GB" })).toThrow("language tag");
  });
});

describe("a judge after it", () => {
  const sources = { receipt: "ACME\na\nb\nc\nd\nSubtotal 38.00\nTax 3.20\nTotal 41.20" };

  async function judged(factory, total, answer) {
    const prompts = [];
    const model = async (request) => {
      prompts.push(JSON.stringify(request));
      return { text: answer(prompts.at(-1)) };
    };
    const generator = { generate: async () => ({ output: { shop: "Acme", total } }) };
    const evaluator = stages(grounded(), factory({ model }));
    const { review } = await runSprint(sprint({ sources, generator, evaluator, limits: { maxAttempts: 1 } }));
    return { prompts, item: review.items[0] };
  }

  it("is asked about one field at a time, with the lines around it, and then about the criterion", async () => {
    const answer = (prompt) => (prompt.includes(String.raw`is \"38.00\"`) ? "No" : "Yes");
    const wrong = await judged(yesNoJudge, 38, answer);
    expect(wrong.item).toMatchObject({ status: "fail", evidence: expect.stringMatching(/^total: "38.00"/) });
    expect(wrong.prompts[1]).toContain(String.raw`<source>\nc\nd\nSubtotal 38.00\nTax 3.20\nTotal 41.20\n</source>`);
    expect(wrong.prompts[1]).not.toMatch(/acme/i);
    const right = await judged(yesNoJudge, 41.2, answer);
    expect([right.item.status, right.prompts.length]).toEqual(["pass", 3]);
  });

  it("gets those lines in the prompt of a written review", async () => {
    const verdicts = { a: { evidence: "That is the subtotal.", quotes: [], status: "fail", fix: "" } };
    const { prompts } = await judged(modelJudge, 38, () => JSON.stringify({ verdicts }));
    expect(prompts).toEqual([expect.stringContaining(String.raw`name=\"total: 38.00\">\nc\nd\nSubtotal`)]);
  });
});

describe("the generator's schema", () => {
  const properties = {
    total: { type: "number", description: "With tax" },
    kind: { enum: ["goods", "services"] },
    currency: { enum: ["USD", "EUR", "TRY"] },
  };

  function run(receipt, currency, evaluator) {
    const output = { total: 41.2, kind: "goods", currency };
    const generator = { outputShape: { json: { properties } }, generate: async () => ({ output }) };
    return runSprint(sprint({ sources: { receipt }, generator, evaluator, limits: { maxAttempts: 1 } }));
  }

  it.each([
    ["Total 41.20 €", "EUR", "passed"],
    ["Total 41.20 €", "USD", "failed"],
    ["Total 41.20 €", "TRY", "failed"],
    ["Total 41.20", "USD", "passed"],
  ])(
    "marks a value as chosen and not copied, except a currency that %j names: %s",
    async (receipt, currency, status) => {
      expect((await run(receipt, currency, grounded())).status).toBe(status);
    },
  );

  it("tells a judge what the fields mean, also in a regrade, but not once the output is mapped", async () => {
    const told = [];
    const model = async (request) => {
      told.push(JSON.stringify(request).includes("- total: With tax"));
      return { text: "Yes" };
    };
    const evaluator = yesNoJudge({ model });
    const { workDir } = await run("Total 41.20", "USD", evaluator);
    await regrade(workDir, { evaluator });
    await regrade(workDir, { evaluator: mapOutput(({ kind }) => ({ kind }), evaluator) });
    expect(told).toEqual([true, true, false]);
  });
});
