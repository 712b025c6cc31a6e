// A rule-based generator, not a model: a naive transform, and three repairs that it turns on when a review names them.
import { writeFileSync } from "node:fs";
import { json } from "node:stream/consumers";

const { sources, handoff, previous, checkpointFile } = await json(process.stdin);

const REPAIRS = {
  "upper-case the accounts": /.*\.account: .*/,
  "round to cents": /.*multiple of 0\.01.*/,
  "count each payment once": /The balances add up to.*/,
};
const complaints = previous?.review.items.map(({ evidence }) => evidence).join("\n") ?? "";
const decisions = [...handoff.decisions];
const decided = (repair) => decisions.some(({ decision }) => decision === repair);
for (const [decision, complaint] of Object.entries(REPAIRS)) {
  const [reason] = complaint.exec(complaints) ?? [];
  if (reason && !decided(decision)) decisions.push({ decision, reason });
}
// Each attempt is a new process and sees only the last review, so earlier repairs live in the handoff.
writeFileSync(checkpointFile, JSON.stringify({ decisions }));

let payments = sources.payments
  .trim()
  .split("\n")
  .map((line) => JSON.parse(line));
if (decided("count each payment once")) payments = [...new Map(payments.map((each) => [each.id, each])).values()];

const totals = new Map();
for (const { account, amount } of payments) {
  const key = decided("upper-case the accounts") ? account.toUpperCase() : account;
  totals.set(key, (totals.get(key) ?? 0) + Number(amount));
}
const balances = [...totals].map(([account, total]) => ({
  account,
  balance: decided("round to cents") ? Math.round(total * 100) / 100 : total,
}));
writeFileSync("balances.json", `${JSON.stringify(balances, null, 2)}\n`);
