export { type MockClaude, type MockClaudeOptions, mockClaude } from "./server.js";
export type { MockClaudeReply, MockClaudeRequest, MockClaudeScript } from "./types.js";
