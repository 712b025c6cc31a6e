import { createRequire } from "node:module";
import { Argument, Command, InvalidArgumentError, Option } from "commander";

const EXIT_CODES = `
Exit codes of fix, run and project:
  0  passed, or accepted by a person    2  misuse, or a directory that cannot be used
  1  failed                             3  paused: the same command goes on`;

const WHO_JUDGES = `
Claude does the work and Claude judges it, which needs ANTHROPIC_API_KEY. Another
--model does both: local:FILE.gguf needs no key and no server, and openai:NAME and
ollama:NAME take --base-url.

  harness-kit run task.md --model local:SmolLM3-3B-Q4_0.gguf

--agent claude-code, codex or opencode runs that program, with your login. With no
ANTHROPIC_API_KEY it also judges, in a session of its own with no tools.

  harness-kit run task.md --agent claude-code
  harness-kit run task.md --agent codex --judge claude-code

Any other --agent is a shell line. With no key, add --judge, or --check with --no-judge:

  harness-kit run task.md --agent "./agent.sh" --check "test -s menu.html" --no-judge

A shell line gets no key or token from your environment unless --pass-env names it.`;

function amount(text: string): number {
  if (!/^(\d+\.?\d*|\.\d+)$/.test(text) || Number(text) === 0) throw new InvalidArgumentError("Use a number above 0.");
  return Number(text);
}

function wholeNumber(text: string): number {
  if (!/^0*[1-9]\d*$/.test(text)) throw new InvalidArgumentError("Use a whole number of 1 or more.");
  return Number(text);
}

// An unset shell variable must not turn a check into one that always passes.
function someText(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

function variableNames(name: string, earlier: string[] = []): string[] {
  if (!/^\w+$/.test(name)) throw new InvalidArgumentError("Use a variable's name, without its value.");
  return [...earlier, name];
}

const repeated = (text: string, earlier: string[] = []): string[] => [...earlier, someText(text)];

function withJudgeOptions(command: Command): Command {
  return command
    .option(
      "--judge <command>",
      "judges: claude-code, codex, opencode, or a shell line with the prompt on stdin",
      someText,
    )
    .option("--check <command>", "must exit with 0 before the judge is asked; can be repeated", repeated)
    .option("--no-judge", "let --check alone decide every criterion")
    .option("--judge-model <name>", "judges (default: --model, unless that is Claude)", someText)
    .option("--base-url <url>", "the server of an openai: or ollama: model", someText)
    .option("--pass-env <name>", "give --agent and --judge this key or token; can be repeated", variableNames);
}

/** `capped` names what the caps on tokens and time are for, and `costCapped` what that on cost is for. */
function withWorkOptions(command: Command, capped: string, costCapped = capped): Command {
  command
    .option(
      "--agent <command>",
      "does the work: claude-code, codex, opencode, or a shell line (default: Claude)",
      someText,
    )
    .option(
      "--model <name>",
      "does the work: openai:NAME, ollama:NAME, local:PATH, a Claude model, or one of --agent's",
      someText,
    );
  return withJudgeOptions(command)
    .option("--max-attempts <n>", "attempts in a sprint (default: 3)", wholeNumber)
    .option("--stall-after <n>", "end a sprint after this many reviews with no gain", wholeNumber)
    .option("--max-cost <usd>", `cap on the ${costCapped}'s cost`, amount)
    .option("--max-tokens <n>", `cap on the ${capped}'s tokens`, wholeNumber)
    .option("--max-minutes <n>", `cap on the ${capped}'s running time`, amount)
    .option("--no-wait", "pause when an agent program reaches a usage limit, rather than wait")
    .option("--ask", "when a sprint reaches a limit, wait for a person rather than fail")
    .option("--take-over", "take the directory from an owner on another host")
    .option("--json", "print the final status as JSON, and progress on stderr");
}

function withSchemaOptions(command: Command): Command {
  return command
    .option("--schema <file>", "a JSON Schema for the output, whose values must all be found in the input", someText)
    .option(
      "--except <field>",
      "with --schema: a field that is not copied, such as a summary; can be repeated",
      repeated,
    )
    .option("--locale <tag>", "with --schema: how the input writes dates and numbers, such as de or en-GB", someText);
}

const ALL = ["--all", "add the stored items of a batch that its latest input does not have"] as const;
const APPROVAL = ["--approval", "a pass waits until a person confirms it"] as const;

function withProtectOptions(command: Command): Command {
  return command
    .option(
      "--protect <glob>",
      "protect these paths too, besides the tests and what runs them; can be repeated",
      repeated,
    )
    .option("--allow <glob>", "let the work change these protected paths; can be repeated", repeated);
}

function withRepositoryOptions(command: Command): Command {
  return withProtectOptions(command)
    .option("--setup <command>", "prepares the copy before each run of the checks, such as a build", someText)
    .option("--junit <file>", "the report that a check writes, which names the tests of any runner", someText)
    .option("--hidden <dir>", "files to lay over the tree for the checks alone", someText)
    .option("--copy <path>", "an ignored path that the checks need, such as .env; can be repeated", repeated)
    .option("--sandbox", "run the checks in the OS sandbox")
    .option("--check-minutes <n>", "a check that takes longer fails (default: 10)", amount);
}

/** Each command is imported only when it runs, so that --help loads nothing but commander. */
export function buildProgram(): Command {
  const program = new Command("harness-kit")
    .description("Run an agent against criteria that a separate judge checks, and see what happened.")
    .option("-V, --version", "print the version")
    .on("option:version", () => {
      console.log(createRequire(import.meta.url)("harness-kit/package.json").version);
      process.exit(0);
    })
    .enablePositionalOptions()
    .exitOverride()
    .addHelpText("after", EXIT_CODES);

  program
    .command("init")
    .description("write a working harness.config.ts, and a test for it")
    .argument("[dir]", "where to write them", ".")
    .action(async (dir) => (await import("./commands/init.js")).init(dir));

  const fix = program
    .command("fix")
    .description("have an agent fix a bug in a copy of this repository, prove it with a test, and leave a branch")
    .argument("[objective]", "what to fix: words, a bug report, a task.md, or - for standard input (default: task.md)")
    .option("--no-proof", "pass a change that no test can show")
    .option("--dir <dir>", "the work directory (default: in .git)", someText);
  withRepositoryOptions(withWorkOptions(fix, "fix"))
    .addHelpText(
      "after",
      `\n  harness-kit fix "Dates before 1970 are parsed wrongly" --check "npm test" --agent claude-code\n${EXIT_CODES}`,
    )
    .action(async (objective, flags) => (await import("./commands/fix.js")).fix(objective, flags));

  const check = program
    .command("check")
    .description("review the files as they are now, whoever changed them, and exit with 0 or 1")
    .argument("[objective]", "what the change should do, or a task.md (default: task.md)")
    .option("--base <ref>", "the work is what has changed since this (default: HEAD)", someText);
  withRepositoryOptions(withJudgeOptions(check))
    .option("--json", "print the result as JSON")
    .action(async (objective, flags) => (await import("./commands/fix.js")).check(objective, flags));

  const run = program
    .command("run")
    .description("run or resume a sprint")
    .argument("[file]", "a config or a task.md (default: harness.config.ts, or else task.md)")
    .option("--dir <dir>", "the work directory (default: the config's, or work/NAME beside the file)", someText)
    .addOption(
      new Option("--tools", "let the model write files (default, except for local: with no --check)").conflicts(
        "agent",
      ),
    )
    .addOption(new Option("--no-tools", "have the model only reply with text").conflicts("agent"));
  withWorkOptions(run, "sprint")
    .option(...APPROVAL)
    .addHelpText("after", `${WHO_JUDGES}\n${EXIT_CODES}`)
    .action(async (file, flags) => (await import("./commands/run.js")).run(file, flags));

  const project = program
    .command("project")
    .description("build or resume a project, one verified feature at a time")
    .argument("[path]", "a config, the project's directory, or its feature list (default: harness.config.ts)")
    .option("--brief <text>", "what to build, where there is no feature list yet", someText)
    .option("--plan-only", "pause once there is a feature list")
    .option("--max-sprints <n>", "cap on the project's sprints", wholeNumber);
  withProtectOptions(withWorkOptions(project, "project"))
    .addHelpText("after", EXIT_CODES)
    .action(async (path, flags) => (await import("./commands/project.js")).project(path, flags));

  const batch = program
    .command("batch")
    .description("run or resume a sprint for each of many inputs")
    .argument("[file]", "a task.md, or a config that exports { items, id, sprint } (default: harness.config.ts)")
    .argument("[inputs...]", "with a task.md: a CSV or JSONL file, or PDF, DOCX, XLSX, HTML and text files or folders")
    .option("--id <column>", "the column that names each row (default: id)", someText)
    .option("--columns <names>", "what the writer sees, with commas between (default: all but the answers)", repeated)
    .option("--output-column <name>", "judge the outputs in this column, and write none", someText)
    .option(
      "--dir <dir>",
      "the batch's directory, or its name in Postgres (default: the config's root, or work/INPUTS beside the task)",
      someText,
    )
    .option("--concurrency <n>", "items at once (default: 4)", wholeNumber)
    .option("--tools", "let the model write files (default: it replies with text, unless there is a --check)");
  withWorkOptions(withSchemaOptions(batch), "item", "whole batch")
    .option(...APPROVAL)
    .addHelpText(
      "after",
      "\n  harness-kit batch task.md calls.csv --ask\n  harness-kit batch task.md invoices/*.pdf --schema invoice.schema.json --ask\n  harness-kit review work/calls\n\nWith HARNESS_KIT_POSTGRES_URL set, the batch is kept in that database.",
    )
    .action(async (file, inputs, flags) => (await import("./commands/batch.js")).batch(file, inputs, flags));

  const regrade = program
    .command("regrade")
    .description("judge a batch's stored outputs again, and list the verdicts that differ")
    .argument("<dir>", "a batch or a sprint")
    .argument("[file]", "a config or a task.md, with the criteria (default: harness.config.ts, or else task.md)");
  withSchemaOptions(withJudgeOptions(regrade))
    .option("--concurrency <n>", "items at once (default: 4)", wholeNumber)
    .option("--max-cost <usd>", "begin no item once this run has spent so much", amount)
    .option("--fresh", "judge again what an unfinished regrade has judged in the same way")
    .option("--json", "print a line of JSON for every item")
    .action(async (dir, file, flags) => (await import("./commands/regrade.js")).regrade(dir, file, flags));

  program
    .command("review")
    .description("serve a page on which people review, correct and spot-check the work")
    .argument("<dir>", "a sprint, a project or a batch")
    .option("--port <n>", "on 127.0.0.1; 0 takes any (default: 4747, or any if that is in use)", (text) =>
      text === "0" ? 0 : wholeNumber(text),
    )
    .option("--by <name>", "the reviewer, until they type another name (default: your user name)")
    .option(...ALL)
    .action(async (dir, flags) => (await import("./commands/people.js")).review(dir, flags));

  program
    .command("export")
    .description("print a row for each item")
    .argument("<dir>", "a batch, a project or a sprint")
    .addOption(new Option("--format <format>", "what to print").choices(["csv", "jsonl"]).default("csv"))
    .addOption(new Option("--separator <mark>", "between the cells of a CSV").choices([",", ";", "tab"]).default(","))
    .option(...ALL)
    .action(async (dir, flags) => (await import("./commands/show.js")).exportRows(dir, flags));

  program
    .command("guide")
    .description("send a note to the agent of a sprint that is under way")
    .argument("<dir>", "a sprint, a project, or a batch with --item")
    .argument("<note>", "the generator gets it, and no evaluator does", someText)
    .option("--by <name>", "who wrote it (default: your user name)")
    .option("--item <id>", "which item of a batch")
    .action(async (dir, note, flags) => (await import("./commands/people.js")).guide(dir, note, flags));

  program
    .command("status")
    .description("say what happened, what it cost and what to do next")
    .argument("<dir>", "a sprint, a project or a batch")
    .option("--json", "print it as JSON")
    .option(...ALL)
    .action(async (dir, flags) => (await import("./commands/show.js")).status(dir, flags));

  program
    .command("answer")
    .description("decide on work that waits for a person, or on a pass")
    .argument("<dir>", "a sprint, a project, or a batch with --item")
    .addArgument(
      new Argument(
        "<decision>",
        "retry grants an attempt; edit has your version judged; reject or confirm a pass; undo takes an answer back",
      ).choices(["accept", "edit", "reject", "retry", "confirm", "undo"]),
    )
    .option("--attempt <n>", "the attempt that the answer is about (default: the best)", wholeNumber)
    .option("--output <file>", "with accept or edit: your version of the output, or - for standard input", someText)
    .option("--right <criterion>", "the verdict on this criterion was right; can be repeated", repeated)
    .option("--wrong <criterion>", "the verdict on this criterion was wrong; can be repeated", repeated)
    .option("--note <text>", "why; with retry, the generator gets it as guidance")
    .option("--by <name>", "who decided (default: your user name)")
    .option("--item <id>", "which item of a batch")
    .action(async (dir, decision, flags) => (await import("./commands/people.js")).answer(dir, decision, flags));

  program
    .command("report")
    .description("write one self-contained HTML file")
    .argument("<dir>", "a sprint, a project or a batch")
    .option("-o, --out <file>", "where to write it", "report.html")
    .option(...ALL)
    .action(async (dir, flags) => (await import("./commands/show.js")).report(dir, flags));

  program
    .command("purge")
    .description("delete a finished sprint's content for good, and keep its status")
    .argument("<dir>", "a sprint, or a batch with --item")
    .option("--item <id>", "which item of a batch")
    .action(async (dir, flags) => (await import("./commands/purge.js")).purge(dir, flags));

  program
    .command("doctor")
    .description("find out with a few small calls what a model can do, and which flags it needs")
    .option("--model <name>", "openai:NAME, ollama:NAME, local:PATH or a Claude model (default: Claude)", someText)
    .option("--base-url <url>", "the server of an openai: or ollama: model", someText)
    .option("--check-minutes <n>", "a check that takes longer fails (default: 10)", amount)
    .option("--json", "print the findings as JSON")
    .action(async (flags) => (await import("./commands/doctor.js")).doctor(flags));

  return program;
}
