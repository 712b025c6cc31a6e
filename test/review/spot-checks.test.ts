import { expect, test } from "vitest";
import { spotChecksInWords, spotChecksOf } from "../../src/views/spot-checks.js";

const passes = (size, checks, passedAt = "1") =>
  Array.from({ length: size }, (_, n) => ({
    rank: n + Number(passedAt) / 10,
    passedAt,
    ...(checks(n) !== undefined && { check: { isWrong: checks(n), at: "2" } }),
  }));
const first =
  (count, wrong = 0) =>
  (n) =>
    n < count ? n < wrong : undefined;

test("75 clean checks of 3,000 passes bound the wrong ones below 5%", () => {
  expect(spotChecksInWords(spotChecksOf(passes(3000, first(75))))).toBe(
    "We checked 75 of 3,000 passes, and found 0 wrong (0%). With 95% confidence, at most 4.9% of them are wrong.",
  );
  expect(spotChecksInWords(spotChecksOf(passes(3000, first(100, 10))))).toContain("between 5.5% and 17.5%");
  expect(spotChecksOf(passes(4, first(4, 1)))).toMatchObject({ low: 0.25, high: 0.25 });
});

test("passes that a person picked, or reached by skipping one, do not count until their turn", () => {
  const picked = passes(100, (n) => (n < 10 || n === 11 ? false : n > 90 ? true : undefined));
  expect(spotChecksOf(picked)).toMatchObject({ checked: 10, wrong: 0, outOfTurn: 10 });
});

test("later passes are not covered, and take nothing from the sample", () => {
  const grown = [...passes(100, first(20)), ...passes(50, first(0), "3")];
  expect(spotChecksOf(grown)).toMatchObject({ passes: 100, checked: 20, newer: 50 });
});
