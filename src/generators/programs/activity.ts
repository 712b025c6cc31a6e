/** How the notes begin that tell of an agent program's tool calls. The progress display shows these and no others. */
export const TOOL_NOTE = "Tool: ";
export const DENIED_NOTE = "Permission denied: ";
