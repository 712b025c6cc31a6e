import { commandGenerator } from "harness-kit/generators";
import { expect, test } from "vitest";
import { resetTimeIn } from "../../src/generators/programs/external-program.js";
import { sprint } from "./support.js";

test.each([
  ["You've hit your 5-hour limit · resets 3:10pm (UTC)", "paused"],
  ["You’ve hit your usage limit. Upgrade, or try again at 10:17 AM.", "paused"],
  ["Usage limit reached. Your limit will reset at 11pm.", "paused"],
  ["\u001b[31m■ You've hit your session limit · resets 3pm\u001b[0m\n/upgrade to increase your usage limit.", "paused"],
  ["Error: You have exhausted your daily quota on this model.", "paused"],
  ["Added the usage limit reached banner.", "passed"],
  ["Usage limit reached banner is done.", "passed"],
  ["You've hit your limit on ideas.", "passed"],
  [`I changed the banner to "You've hit your limit · resets 9am".`, "passed"],
  ["You've hit your limit · resets 9am\nThat is the new banner.", "passed"],
])("a program that prints %j and exits with 0 is %s", async (text, status) => {
  expect(await sprint(commandGenerator("echo", [text]))).toMatchObject({
    status,
    attempts: status === "paused" ? 0 : 1,
  });
});

test.each([
  ["resets 3:10pm (UTC)", new Date(2026, 11, 30, 15, 11)],
  ["resets 12am", new Date(2026, 11, 31, 0, 1)],
  ["try again at 10:17 AM.", new Date(2026, 11, 31, 10, 18)],
  ["resets Jan 2, 9am", new Date(2027, 0, 2, 9, 1)],
  ["try again at Dec 31st, 2026 12:05 PM.", new Date(2026, 11, 31, 12, 6)],
  ["resets 11:55am", undefined],
  ["try again later", undefined],
])("at noon on 30 December, %j is read as %s", (notice, reset) => {
  expect(resetTimeIn(notice, new Date(2026, 11, 30, 12))).toBe(reset?.getTime());
});
