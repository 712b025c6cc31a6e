import { describe, expect, it } from "vitest";
import { readJsonReply } from "../../src/models/reply.js";
import { withoutThinking } from "../../src/models/thinking.js";

describe("thinking", () => {
  it.each([
    "<think>Hm</think>\n\nAnswer",
    "  <THINKING>\nHm\n</THINKING>Answer",
    "<think></think><think>Hm</think> Answer",
    "Hm, the template opened the tag.\n</think>\n\nAnswer",
    "Hm.</think>Answer",
    "[THINK]Hm[/THINK]Answer",
    "<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>Answer",
  ])("is dropped from %j", (reply) => {
    expect(withoutThinking(reply)).toBe("Answer");
  });

  it("is dropped from the middle, and to the end if it never closes", () => {
    expect(withoutThinking("One\n<think>Hm</think>\nTwo\n<think>Hm")).toBe("One\nTwo\n");
    expect(withoutThinking("<think>Hm, I never finish")).toBe("");
  });

  it.each([
    "Models write <think> and </think> around it.",
    "Strip all up to `</think>`\nand go on.",
    "It ends at </think> as a rule.",
    "An example:\n```\n<think>Hm</think>\n```\n",
    '{"end":"</think>"}',
    '{"note":"it ends with x</think>and goes on"}',
    "  Indented, with no tag.\n",
  ])("is not seen in %j", (reply) => {
    expect(withoutThinking(reply)).toBe(reply);
  });
});

describe("JSON in a reply", () => {
  it.each([
    '{"a":"}"}',
    'Here it is:\n```json\n{"a":"}"}\n```\nI hope that it helps.',
    'Here it is: {"a":"}"} Anything else?',
    'Following {your} format [1]:\n{"a":"}"}',
    '<think>Not {"a":1}</think>{"a":"}"}',
    '{"type":"object","properties":{}}\n{"a":"}"}',
  ])("is found in %j", (reply) => {
    expect(readJsonReply(reply).value).toEqual({ a: "}" });
  });

  it.each([
    '{"a":1}\n{"a":2}',
    '{"a":1}\nOr rather: {"a":',
    '{"all":[{"a":1},',
    '{"a":1,}',
    "{'a':1}",
    '{all: [{"a":1}',
    '{all: {"a":1}, rest: 2}',
    'It says {"a":1} but I disagree.',
    "Nothing",
  ])("is never picked or repaired in %j", (reply) => {
    expect(() => readJsonReply(reply)).toThrow();
  });
});
