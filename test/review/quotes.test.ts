import { expect, test } from "vitest";
import { quoteMarker } from "../../src/views/review-page/quotes.js";

test("the page marks a quote only where a judge could have taken it from", () => {
  const show = quoteMarker([
    { criterionId: "a", status: "pass", evidence: 'It has "€40" and "final oﬀer" and "valid".' },
  ]);
  const page = JSON.stringify(show("ﬁrst €400, then €40. An invalid FINAL\n offer."));
  expect(Array.from(page.matchAll(/<mark.*?>(.*?)<\/mark>/g), ([, words]) => words)).toEqual(["€40", "FINAL\\n offer"]);
});
