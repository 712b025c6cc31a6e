export type { AgentProgram, AgentProgramOptions } from "../generators/programs/agent-program.js";
export { type ClaudeCodeOptions, claudeCode } from "../generators/programs/claude-code.js";
export { type CodexOptions, codex } from "../generators/programs/codex.js";
export { opencode } from "../generators/programs/opencode.js";
