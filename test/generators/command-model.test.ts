import { existsSync } from "node:fs";
import { commandModel } from "harness-kit/generators";
import { expect, test } from "vitest";

const ask = (model, prompt = "") => model({ prompt, signal: new AbortController().signal });
const script = (code) => commandModel(process.execPath, ["-e", code]);

test("gives the program the prompt, in an empty directory that is gone afterwards", async () => {
  const model = script('console.log(JSON.stringify([fs.readFileSync(0, "utf8"), fs.readdirSync("."), process.cwd()]))');
  const [prompt, names, cwd] = JSON.parse((await ask(model, "$(date) é")).text);
  expect([prompt, names, existsSync(cwd)]).toEqual(["$(date) é", [], false]);
});

test("what a failing program printed is no reply, and a missing one is not retried", async () => {
  await expect(ask(script('console.log("pass"); process.exit(3)'))).rejects.toMatchObject({ retryable: true });
  await expect(ask(commandModel("no-such-model"))).rejects.toMatchObject({ retryable: false });
});
