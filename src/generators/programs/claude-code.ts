import { realpathSync } from "node:fs";
import * as z from "zod";
import { parseOptions, positiveNumber, someText, wholeNumber } from "../../core/validate.js";
import type { Environment } from "../../system/process/environment.js";
import { type AgentProgram, type AgentProgramOptions, agentProgram, commonOptions } from "./agent-program.js";
import { claudeDecoder } from "./claude-code-events.js";
import { flag } from "./preset.js";

/** The options of `claudeCode`. */
export interface ClaudeCodeOptions extends AgentProgramOptions {
  /** What it may do besides editing, in its own syntax, such as `Bash(npm test)`. Default: `["Bash"]`. */
  allowedTools?: string[];
  /** Its own limit for one run. The work is then reviewed as it is. Default: none. */
  maxTurns?: number;
  /** The same, in US dollars. Default: none. */
  maxBudgetUsd?: number;
}

const optionsSchema = z.strictObject({
  ...commonOptions,
  allowedTools: z.array(someText, { error: "use a list of tools" }).default(["Bash"]),
  maxTurns: wholeNumber(1).optional(),
  maxBudgetUsd: positiveNumber.optional(),
});

const STREAM = ["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"];
/** Safe mode leaves out hooks, memory and CLAUDE.md, which a generator could have written to. */
const JUDGE = ["--tools", "", "--safe-mode", "--strict-mcp-config", "--no-session-persistence"];
/** These are set when the harness itself runs inside Claude Code, and must not be passed on. */
const PARENT_SESSION_VARIABLES = /^CLAUDE_(CODE_(ENTRYPOINT|SSE_PORT|SESSION_ID)|PROJECT_DIR|ENV_FILE)$/;
const CLOUDS = {
  CLAUDE_CODE_USE_BEDROCK: /^AWS_/,
  CLAUDE_CODE_USE_VERTEX: /^(GOOGLE_|GCLOUD_|CLOUDSDK_|CLOUD_ML_REGION$|VERTEX_REGION_)/,
  CLAUDE_CODE_USE_FOUNDRY: /^AZURE_/,
};

function variables(env: Environment): (name: string) => boolean {
  const clouds = Object.entries(CLOUDS).flatMap(([name, pattern]) => (env[name] ? [pattern] : []));
  const patterns = [/^(ANTHROPIC|CLAUDE|DISABLE)_|^(API_TIMEOUT_MS|MAX_THINKING_TOKENS)$/, ...clouds];
  return (name) => !PARENT_SESSION_VARIABLES.test(name) && patterns.some((pattern) => pattern.test(name));
}

/** Approves an edit in the directories that it is given, but not of git's or Claude Code's own files there. */
const APPROVE_EDIT = `
const fs = require("fs"), { basename, dirname, join, relative, resolve, isAbsolute } = require("path");
const real = (path) => fs.lstatSync(path, { throwIfNoEntry: false }) ? fs.realpathSync(path) : join(real(dirname(path)), basename(path));
const input = JSON.parse(fs.readFileSync(0, "utf8")).tool_input;
const file = real(resolve(input.file_path ?? input.notebook_path));
const isOrdinary = (path) => !isAbsolute(path) && !/(^|[\\\\/])\\.(\\.|git|claude|mcp\\.json)([\\\\/]|$)/i.test(path);
if (JSON.parse(process.env.HARNESS_KIT_WRITABLE).some((dir) => isOrdinary(relative(dir, file))))
  console.log('{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":"allow"}}}');
`;

/** Projects keep their work directories below .git, where Claude Code asks before each edit whatever its rules say. */
function approvalBelowGit(writable: string[]): { args: string[]; env?: Environment } {
  const dirs = writable.map((dir) => realpathSync(dir)).filter((dir) => /[\\/]\.git[\\/]/i.test(dir));
  if (dirs.length === 0) return { args: [] };
  // The hook is passed in variables, so that no path has to be quoted for a shell.
  const hooks = [{ type: "command", command: '"$HARNESS_KIT_NODE" -e "$HARNESS_KIT_HOOK"' }];
  const settings = { hooks: { PermissionRequest: [{ matcher: "Edit|Write|NotebookEdit", hooks }] } };
  return {
    args: ["--settings", JSON.stringify(settings)],
    env: {
      HARNESS_KIT_NODE: process.execPath,
      HARNESS_KIT_HOOK: APPROVE_EDIT,
      HARNESS_KIT_WRITABLE: JSON.stringify(dirs),
    },
  };
}

/** Claude Code as a generator. It may edit in `outputDir` and run commands, and uses your login and settings. */
export function claudeCode(options: ClaudeCodeOptions = {}): AgentProgram {
  const settings = parseOptions("claudeCode", optionsSchema, options);
  const { model, allowedTools, maxTurns, maxBudgetUsd } = settings;
  const always = [...STREAM, ...flag("--model", model), ...flag("--max-budget-usd", maxBudgetUsd)];
  return agentProgram(settings, {
    title: "Claude Code",
    program: "claude",
    login: "Check ANTHROPIC_API_KEY and the account's credit, or log in with: claude auth login",
    variables,
    command: ({ writable, session }, own) => {
      // Otherwise an @path in the judged work would attach that file to the prompt.
      if (!writable) return { args: [...always, ...JUDGE, ...own], env: { CLAUDE_CODE_DISABLE_ATTACHMENTS: "1" } };
      const approval = approvalBelowGit(writable);
      const args = [
        ...always,
        ...["--permission-mode", "acceptEdits", "--add-dir", writable[1], ...approval.args],
        ...(allowedTools.length > 0 ? ["--allowedTools", ...allowedTools] : []),
        ...flag("--max-turns", maxTurns),
        ...flag("--resume", session?.id),
      ];
      return { args: [...args, ...own], env: approval.env };
    },
    decoder: claudeDecoder,
  });
}
