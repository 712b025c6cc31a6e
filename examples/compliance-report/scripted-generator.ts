import type { Generator } from "harness-kit";
import type { Report } from "./report.js";

const recording = {
  rule: "recording-notice",
  kept: true,
  quote: "this call is recorded for training and compliance",
} as const;
const guarantee = { rule: "no-guarantees", kept: false, quote: "you can't lose with this one" } as const;

/** It skips a rule, makes up a quote, contradicts its own findings and leaves a placeholder. */
const careless: Report = {
  compliant: true,
  summary: "The agent described the bond to [customer name] and gave the main disclosures.",
  findings: [recording, { rule: "fees-stated", kept: true, quote: "our fee is only one percent" }, guarantee],
};

const careful: Report = {
  compliant: false,
  summary:
    "The agent gave the recording notice and stated the fee. They then denied that the bond can lose money, and " +
    "brushed off a question about cancelling. Correct both points with the customer before the form is signed.",
  findings: [
    recording,
    { rule: "fees-stated", kept: true, quote: "there is a yearly fee of 1.2 percent" },
    guarantee,
    { rule: "right-to-cancel", kept: false, quote: "Nobody ever does." },
  ],
};

/** A script, not a model: two reports written in advance, so that the example runs with no key. */
export const scriptedGenerator: Generator<Report> = {
  generate: async ({ previous }) => ({ output: previous ? careful : careless }),
};
