// The least that a durable loop can do: two synced appends for each attempt.
import { open } from "node:fs/promises";
import { join } from "node:path";
import { draft, judge, measure } from "./work.mjs";

await measure((dir) => async (id, attempts) => {
  const file = await open(join(dir, id), "a");
  for (let attempt = 1; attempt <= attempts; attempt++) {
    const output = draft(attempt);
    for (const record of [output, judge(output, attempts)]) {
      await file.write(`${JSON.stringify(record)}\n`);
      await file.datasync();
    }
  }
  await file.close();
  return attempts;
});
