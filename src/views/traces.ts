import { type Attributes, context, type Span, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import * as z from "zod";
import type { Failure } from "../core/errors.js";
import type { SprintEvent, StepName } from "../core/journal/events.js";
import type { Review } from "../core/roles.js";
import { clip } from "../core/text.js";
import { addUsage, NO_USAGE, type Usage } from "../core/usage.js";
import { implementing, parseOptions, trueOrFalse } from "../core/validate.js";
import type { ProjectEvent } from "../jobs/project/types.js";
import { tallyOf } from "./sprint-view.js";

const MAX_CONTENT_LENGTH = 20_000;
const USAGE_ATTRIBUTES = {
  "gen_ai.usage.input_tokens": "inputTokens",
  "gen_ai.usage.output_tokens": "outputTokens",
  "gen_ai.usage.cache_read.input_tokens": "cacheReadTokens",
  "gen_ai.usage.cache_write.input_tokens": "cacheWriteTokens",
  // This is the conventions' earlier name for cache_write, which dashboards may still use.
  "gen_ai.usage.cache_creation.input_tokens": "cacheWriteTokens",
  "harness_kit.cost_usd": "costUsd",
} as const satisfies Record<string, keyof Usage>;

/** The options of `traces`. */
export interface TracesOptions {
  /** Default: one from the global provider, which records nothing until you register an SDK. */
  tracer?: Tracer;
  /** Also record the objective, outputs, evidence, notes and error messages. Default: false. */
  content?: boolean;
  /** Added to the sprint's span, such as the id of a job. Default: none. */
  attributes?: Attributes;
}

/** An `onEvent` listener for a project, or for one sprint at a time. */
export interface TracesListener {
  (event: SprintEvent | ProjectEvent): void;
  /** Ends any open spans as errors. A sprint's ending closes them itself; call it if `runSprint` throws. */
  close: () => void;
}

const operation = (name: string, kind: "agent" | "workflow"): Attributes => ({
  "gen_ai.operation.name": `invoke_${kind}`,
  [`gen_ai.${kind}.name`]: name,
});

function markFailed(span: Span | undefined, type: string, message?: string): void {
  span?.setAttribute("error.type", type).setStatus({ code: SpanStatusCode.ERROR, message });
}

function messagesOf(output: unknown): string {
  const content = clip(typeof output === "string" ? output : JSON.stringify(output), MAX_CONTENT_LENGTH);
  return JSON.stringify([{ role: "assistant", parts: [{ type: "text", content }], finish_reason: "stop" }]);
}

const optionsSchema = z.strictObject({
  tracer: implementing<Tracer>("startSpan").optional(),
  content: trueOrFalse.default(false),
  attributes: z.record(z.string(), z.custom<Attributes[string]>(), { error: "use an object" }).default({}),
});

/** Starts the span of one call to `runSprint`, and gives the listener for the events of that call. */
function traceCall(tracer: Tracer, hasContent: boolean, attributes: Attributes) {
  const sprint = tracer.startSpan("invoke_workflow sprint", { attributes });
  let attempt: { number: number; span: Span } | undefined;
  let step: Span | undefined;
  let spentInStep: Record<string, number> = {};
  let spent = NO_USAGE;

  const content = (name: string, text: string | undefined): Attributes =>
    hasContent && text ? { [name]: clip(text, MAX_CONTENT_LENGTH) } : {};
  const fail = (span: Span, { code = "_OTHER", message }: Failure): void =>
    markFailed(span, code, hasContent ? clip(message, MAX_CONTENT_LENGTH) : undefined);
  const childOf = (parent: Span, name: string, own: Attributes): Span =>
    tracer.startSpan(name, { attributes: own }, trace.setSpan(context.active(), parent));

  function startStep(name: StepName): Span {
    spentInStep = {};
    const own = { ...operation(name, "agent"), "harness_kit.attempt": attempt?.number };
    return childOf(attempt?.span ?? sprint, `invoke_agent ${name}`, own);
  }

  /** Ends the span of this level, after those within it. */
  function end(level: "step" | "attempt" | "sprint"): void {
    step?.end();
    step = undefined;
    if (level === "step") return;
    attempt?.span.end();
    attempt = undefined;
    if (level === "sprint") sprint.setAttribute("harness_kit.total_cost_usd", spent.costUsd).end();
  }

  function addSpend(usage: Usage): void {
    spent = addUsage(spent, usage);
    for (const [name, field] of Object.entries(USAGE_ATTRIBUTES)) {
      if (usage[field] !== undefined) spentInStep[name] = (spentInStep[name] ?? 0) + usage[field];
    }
    step?.setAttributes({ ...spentInStep, "gen_ai.request.model": usage.model });
  }

  function addVerdicts(review: Review): void {
    const { total, passing } = tallyOf(review);
    step?.setAttributes({
      "harness_kit.criteria": total,
      "harness_kit.criteria_passed": passing,
      "harness_kit.unchanged_from": review.unchangedFrom,
    });
    for (const { criterionId, status, score, evidence } of review.items) {
      step?.addEvent("gen_ai.evaluation.result", {
        "gen_ai.evaluation.name": criterionId,
        "gen_ai.evaluation.score.label": status,
        ...(score !== undefined && { "gen_ai.evaluation.score.value": score }),
        ...content("gen_ai.evaluation.explanation", evidence),
      });
    }
  }

  function record(event: SprintEvent): void {
    switch (event.type) {
      case "contract-message":
        step ??= startStep("contract");
        break;
      case "contract-set":
        end("step");
        sprint.setAttribute("harness_kit.criteria", event.contract.criteria.length);
        sprint.setAttributes(content("harness_kit.objective", event.contract.objective));
        break;
      case "generation-started":
      case "review-started": {
        const number = event.attempt;
        end(attempt?.number === number ? "step" : "attempt");
        attempt ??= { number, span: childOf(sprint, "attempt", { "harness_kit.attempt": number }) };
        step = startStep(event.type === "review-started" ? "review" : "generation");
        break;
      }
      case "usage":
        if (event.step === "contract") step ??= startStep("contract");
        addSpend(event.usage);
        break;
      case "note":
        if (hasContent) step?.addEvent("harness_kit.note", content("harness_kit.text", event.text));
        break;
      case "checkpoint":
      case "context-reset":
        step?.addEvent(`harness_kit.${event.type.replace("-", "_")}`);
        break;
      case "generation-finished":
        if (hasContent) step?.setAttribute("gen_ai.output.messages", messagesOf(event.output));
        end("step");
        break;
      case "review-incomplete":
        addVerdicts(event.review);
        break;
      case "review-finished":
        addVerdicts(event.review);
        attempt?.span.setAttribute("harness_kit.passed", event.review.passed);
        end("attempt");
        break;
      case "step-failed":
        step ??= startStep(event.step);
        if (event.request) {
          step.addEvent("harness_kit.request_retried");
          break;
        }
        fail(step, event.error);
        end("step");
        break;
      case "step-interrupted":
        step?.setAttribute("harness_kit.interrupted", true);
        end("step");
        break;
      case "sprint-ended":
        sprint.setAttributes({ "harness_kit.status": event.status, "harness_kit.reason": event.reason });
        // Work that fails its review is an answer, not an error.
        if (event.error) fail(sprint, event.error);
        end("sprint");
    }
  }

  function abandon(): void {
    for (const span of [step, attempt?.span, sprint]) markFailed(span, "unfinished");
    end("sprint");
  }

  return { record, abandon };
}

/**
 * Records OpenTelemetry spans for the sprint, each attempt, and each try at a generation or a review, under the span
 * that is active when `runSprint` is called. Pass it as `onEvent`; sprints that run at once each need their own.
 */
export function traces(options: TracesOptions = {}): TracesListener {
  const { tracer, content, attributes } = parseOptions("traces", optionsSchema, options);
  let sprintId: string | undefined;
  let call: ReturnType<typeof traceCall> | undefined;

  function close(): void {
    call?.abandon();
    call = undefined;
  }

  function listen(given: SprintEvent | ProjectEvent): void {
    const inProject = given.type === "sprint-event" ? given : undefined;
    const event = inProject?.event ?? given;
    if (!("seq" in event)) return;
    if (event.type === "sprint-started") sprintId = event.sprintId;
    if (event.type === "run-started") {
      close();
      call = traceCall(tracer ?? trace.getTracer("harness-kit"), content, {
        ...attributes,
        ...operation("sprint", "workflow"),
        "harness_kit.sprint.kind": inProject?.kind,
        "harness_kit.feature.id": inProject?.featureId,
        "harness_kit.sprint.id": sprintId,
        "harness_kit.resumed": sprintId === undefined,
      });
      sprintId = undefined;
    }
    call?.record(event);
    if (event.type === "sprint-ended") call = undefined;
  }

  return Object.assign(listen, { close });
}
