import { expect, test } from "vitest";
import { cohensKappa, rateOf } from "../../src/measure/calibrate/statistics.js";

const times = (count, value) => Array.from({ length: count }, () => value);

// The score method in Newcombe, "Two-sided confidence intervals for the single proportion" (1998).
test.each([
  [81, 263, 0.2553, 0.3662],
  [15, 148, 0.0624, 0.1605],
  [0, 20, 0, 0.1611],
  [1, 29, 0.0061, 0.1718],
  [29, 29, 0.883, 1],
])("%i of %i has the Wilson interval %f to %f", (count, of, low, high) => {
  const rate = rateOf([...times(count, [true]), ...times(of - count, [false])]);
  expect(rate).toMatchObject({ count, of, rate: count / of });
  expect(rate.low).toBeCloseTo(low, 4);
  expect(rate.high).toBeCloseTo(high, 4);
});

test("one long group does not count as many observations", () => {
  expect(rateOf([times(100, false), [false]]).high).toBeGreaterThan(rateOf([[false], [false]]).high);
});

test("nothing observed has no rate, and an interval from 0 to 1", () => {
  expect(rateOf([[]])).toMatchObject({ rate: null, low: 0, high: 1 });
  expect(rateOf([[undefined]])).toMatchObject({ rate: null, low: 0, high: 1, unknown: 1 });
});

test.each([
  [[20, 5, 10, 15], 0.4],
  [[45, 15, 25, 15], 0.1304],
  [[25, 35, 5, 35], 0.2593],
  [[0, 5, 5, 0], -1],
])("the table %j has a kappa of %f", ([yesYes, yesNo, noYes, noNo], kappa) => {
  const pairs = [
    times(yesYes, [true, true]),
    times(yesNo, [true, false]),
    times(noYes, [false, true]),
    times(noNo, [false, false]),
  ];
  expect(cohensKappa(pairs.flat())).toBeCloseTo(kappa, 4);
});
