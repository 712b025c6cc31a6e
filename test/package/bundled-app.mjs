// An app that reaches each package that is loaded late or is CommonJS. It has no top-level await, which CommonJS lacks.
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { route, runSprint } from "harness-kit";
import { claudeCode } from "harness-kit/agents";
import { claudeAgent, claudeModel } from "harness-kit/claude";
import { command, jsonSchema, readJUnit, text } from "harness-kit/evaluators";
import { openaiModel } from "harness-kit/models";
import { traces, writeReport } from "harness-kit/observe";
import { readTask } from "harness-kit/project";
import { mockClaude, runEvaluator } from "harness-kit/testing";

async function askOpenai(request) {
  const usage = { prompt_tokens: 1000, completion_tokens: 1 };
  const chunk = { choices: [{ delta: { content: "Hi" }, finish_reason: "stop" }], usage };
  const server = createServer((_request, response) => {
    response.writeHead(200, { "content-type": "text/event-stream" }).end(`data: ${JSON.stringify(chunk)}\n\n`);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const model = openaiModel({ model: "gpt-4o", apiKey: "dummy", baseURL: `http://127.0.0.1:${server.address().port}` });
  return model(request).finally(() => server.close().closeAllConnections());
}

async function main() {
  writeFileSync("task.md", "# Greet\n\n## Criteria\n\n- It greets\n- It is saved\n");
  writeFileSync("junit.xml", '<testsuite><testcase name="greets"/></testsuite>');
  const { contract } = await readTask("task.md");
  const write = { name: "write", input: { file_path: "a.txt", content: "Hello" } };
  const { client, close } = await mockClaude([{ toolCalls: [write] }, "# Hello", "A tall picture"]);
  const sprint = await runSprint({
    workDir: "work",
    contract,
    generator: claudeAgent({ client }),
    evaluator: route({
      c1: text({ headings: ["Hello"] }),
      c2: command(process.execPath, ["-e", "fs.statSync('a.txt')"]),
    }),
    onEvent: traces(),
  });
  await writeReport("work", { out: "report.html" });
  const request = { prompt: "Hello", signal: new AbortController().signal };
  const attachments = [{ name: "tall", mediaType: "image/png", data: readFileSync("../tall.png") }];
  const results = {
    sprint: sprint.status,
    image: (await claudeModel({ client })({ ...request, attachments })).text,
    openai: (await askOpenai(request)).text,
    json: (await runEvaluator(jsonSchema({ type: "array" }), { criteria: contract.criteria, output: [] })).passed,
    junit: JSON.stringify(await readJUnit("junit.xml")).includes("greets"),
    agent: await claudeCode({ program: "no-such-program" })
      .asModel()(request)
      .catch((error) => error.message),
  };
  await close();
  console.log(JSON.stringify(results));
}

main();
