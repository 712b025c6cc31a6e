export { type ClaudeCodeOptions, claudeCode } from "./programs/claude-code.js";
export { type CodexOptions, codex } from "./programs/codex.js";
export { opencode } from "./programs/opencode.js";
export type { AgentProgram, AgentProgramOptions } from "./programs/options.js";
