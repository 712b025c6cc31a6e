import { appendFileSync, existsSync, mkdirSync, readFileSync, truncateSync } from "node:fs";
import { dirname } from "node:path";
import * as z from "zod";
import { failureOf, HarnessError, StepError } from "../core/errors.js";
import { fingerprintOf, hashOfCode } from "../core/fingerprint.js";
import { groupBy } from "../core/lists.js";
import type { Model, ModelReply, ModelRequest, ModelTool } from "../core/model.js";
import { clip } from "../core/text.js";
import { type Usage, usageSchema } from "../core/usage.js";
import { aFunction, parseOptions } from "../core/validate.js";
import { filePath } from "../measure/calibrate/options.js";
import { acceptsOption } from "../models/ask.js";

const FORMAT = "harness-kit-recording";
const FORMAT_VERSION = 1;

const headerSchema = z.object({
  format: z.literal(FORMAT),
  formatVersion: z.int(),
  accepts: acceptsOption.optional(),
});

/** One call. It has neither `reply` nor `error` if the harness ended it, as at a context reset. */
const entrySchema = z.object({
  request: z.string(),
  toolCalls: z.array(z.object({ name: z.string(), input: z.unknown(), result: z.string().optional() })).optional(),
  usage: z.array(usageSchema),
  reply: z.object({ text: z.string(), probabilities: z.record(z.string(), z.number()).optional() }).optional(),
  error: z.object({ message: z.string(), code: z.string().optional(), partialText: z.string().optional() }).optional(),
});

type Entry = z.infer<typeof entrySchema>;

/** Failures that are the model's own answer. An outage or a bad key is not worth replaying. */
const ANSWERS = ["cut-off", "refusal", "input-too-large"];

function keyOf({ prompt, schema, attachments = [], tools = [], temperature, choices }: ModelRequest): string {
  return fingerprintOf({ prompt, schema, attachments, tools, temperature, choices });
}

/** The whole lines of a recording. A last line that a crash cut short was never recorded. */
function readRecording(file: string): { header?: z.infer<typeof headerSchema>; entries: Entry[]; partialLine: string } {
  const lines = existsSync(file) ? readFileSync(file, "utf8").split("\n") : [""];
  const partialLine = lines.length > 1 ? (lines.pop() as string) : "";
  const [first, ...rest] = lines.filter((line) => line.trim() !== "");
  if (first === undefined) return { entries: [], partialLine };
  const parse = <T>(schema: z.ZodType<T>, line: string): T => {
    try {
      return schema.parse(JSON.parse(line));
    } catch (cause) {
      const message = `recordedModel: ${file} is not a recording, or is damaged; name another file, or delete it.`;
      throw new HarnessError("INVALID_FILE", message, { cause });
    }
  };
  const header = parse(headerSchema, first);
  if (header.formatVersion > FORMAT_VERSION) {
    const message = `recordedModel: ${file} was written by a newer release; upgrade harness-kit.`;
    throw new HarnessError("STATE_TOO_NEW", message);
  }
  return { header, entries: rest.map((line) => parse(entrySchema, line)), partialLine };
}

function notRecorded(file: string, what: string): StepError {
  const message = `recordedModel: this was not recorded in ${file}; to record it, pass the model as well. ${what}`;
  return new StepError(message, { retryable: false, code: "not-recorded" });
}

async function replay(file: string, entry: Entry, request: ModelRequest): Promise<ModelReply> {
  const { toolCalls = [], usage, reply, error } = entry;
  for (const spent of usage) request.recordUsage?.(spent);
  for (const { name, input, result } of toolCalls) {
    const outcome = await request.tools?.find((tool) => tool.name === name)?.call(input);
    // The model never saw this result, so what it said next does not answer it.
    if (fingerprintOf(outcome?.text) !== result)
      throw notRecorded(file, `The tool ${name} gave another result; delete the file first.`);
  }
  if (error) throw new StepError(error.message, { retryable: false, code: error.code, partialText: error.partialText });
  if (!reply) throw notRecorded(file, "The recorded call was ended before its reply; delete the file first.");
  request.onText?.(reply.text);
  return request.recordUsage || usage.length !== 1 ? { ...reply } : { ...reply, usage: usage[0] };
}

async function record(model: Model, request: ModelRequest, save: (entry: Entry) => void): Promise<ModelReply> {
  const entry: Entry = { request: keyOf(request), usage: [] };
  let isEndedByHarness = false;
  const tools = request.tools?.map(
    (tool): ModelTool => ({
      ...tool,
      call: async (input) => {
        const call: NonNullable<Entry["toolCalls"]>[number] = { name: tool.name, input };
        entry.toolCalls ??= [];
        entry.toolCalls.push(call);
        const outcome = await tool.call(input).catch((thrown) => {
          isEndedByHarness = thrown?.name === "ContextEnded";
          throw thrown;
        });
        call.result = fingerprintOf(outcome.text);
        return outcome;
      },
    }),
  );
  const recordUsage = (spent: Usage): void => {
    entry.usage.push(spent);
    request.recordUsage?.(spent);
  };
  try {
    const reply = await model({ ...request, tools, recordUsage: request.recordUsage && recordUsage });
    if (reply.usage) entry.usage.push(reply.usage);
    if (typeof reply.text === "string")
      save({ ...entry, reply: { text: reply.text, probabilities: reply.probabilities } });
    return reply;
  } catch (thrown) {
    const { message, code = "" } = failureOf(thrown);
    if (ANSWERS.includes(code))
      save({ ...entry, error: { message, code, partialText: (thrown as StepError).partialText } });
    else if (isEndedByHarness) save(entry);
    throw thrown;
  }
}

/**
 * A `Model` that replays the replies in `file`. With a `model`, a request that is not there is sent to it and recorded;
 * without, it throws a `StepError` with the code `not-recorded`. Tools really run. The file holds replies, and only a
 * hash of each request. A request that was recorded several times gets its replies in order, and then the last again.
 */
export function recordedModel(file: string, model?: Model): Model {
  parseOptions("recordedModel", filePath, file, "file");
  parseOptions("recordedModel", aFunction().optional(), model, "model");
  const { header, entries } = readRecording(file);
  const accepts = model ? model.accepts : header?.accepts;
  const recorded = groupBy(entries, (entry) => entry.request);

  let isOpen = false;
  function save(entry: Entry): void {
    if (!isOpen) {
      mkdirSync(dirname(file), { recursive: true });
      const { header, partialLine } = readRecording(file);
      if (partialLine) truncateSync(file, readFileSync(file).lastIndexOf("\n") + 1);
      if (!header)
        appendFileSync(file, `${JSON.stringify({ format: FORMAT, formatVersion: FORMAT_VERSION, accepts })}\n`);
      isOpen = true;
    }
    appendFileSync(file, `${JSON.stringify(entry)}\n`);
  }

  const ask: Model = async (request) => {
    request.signal?.throwIfAborted();
    const left = recorded.get(keyOf(request)) ?? [];
    // With no model to ask, the last reply is kept for every later call.
    const entry = model || left.length > 1 ? left.shift() : left[0];
    if (entry) return replay(file, entry, request);
    if (model) return record(model, request, save);
    throw notRecorded(file, `Its prompt: ${clip(request.prompt, 400)}`);
  };
  const id = model ? (model.id ?? hashOfCode(model)) : `recording ${fingerprintOf(entries)}`;
  return Object.assign(ask, { id }, accepts && { accepts });
}
