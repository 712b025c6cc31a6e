import { type Attributes, context, type Span, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import * as z from "zod";
import type { Failure } from "../core/errors.js";
import type { SprintEvent, StepName } from "../core/journal/events.js";
import type { Review } from "../core/roles.js";
import { clip } from "../core/text.js";
import type { Usage } from "../core/usage.js";
import { implementing, parseOptions, trueOrFalse } from "../core/validate.js";
import type { ProjectEvent } from "../jobs/project/types.js";
import { SprintView, tallyOf } from "./sprint-view.js";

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

/** The open spans of one call to `runSprint`. */
class CallSpans {
  readonly #tracer: Tracer;
  readonly #hasContent: boolean;
  readonly #sprint: Span;
  #attempt: { number: number; span: Span } | undefined;
  #step: { span: Span; totals: Record<string, number> } | undefined;
  readonly #view = new SprintView();

  constructor({ tracer = trace.getTracer("harness-kit"), content, attributes }: TracesOptions, sprintId?: string) {
    this.#tracer = tracer;
    this.#hasContent = content === true;
    this.#sprint = tracer.startSpan("invoke_workflow sprint", {
      attributes: {
        ...attributes,
        ...operation("sprint", "workflow"),
        "harness_kit.sprint.id": sprintId,
        "harness_kit.resumed": sprintId === undefined,
      },
    });
  }

  record(event: SprintEvent): void {
    this.#view.add(event);
    switch (event.type) {
      case "contract-message":
        this.#step ??= this.#startStep("contract");
        break;
      case "contract-set":
        this.#endStep();
        this.#sprint.setAttribute("harness_kit.criteria", event.contract.criteria.length);
        this.#sprint.setAttributes(this.#content("harness_kit.objective", event.contract.objective));
        break;
      case "generation-started":
      case "review-started":
        this.#endStep();
        this.#enterAttempt(event.attempt);
        this.#step = this.#startStep(event.type === "review-started" ? "review" : "generation");
        break;
      case "usage":
        if (event.step === "contract") this.#step ??= this.#startStep("contract");
        this.#addUsage(event.usage);
        break;
      case "note":
        if (this.#hasContent)
          this.#step?.span.addEvent("harness_kit.note", this.#content("harness_kit.text", event.text));
        break;
      case "checkpoint":
      case "context-reset":
        this.#step?.span.addEvent(`harness_kit.${event.type.replace("-", "_")}`);
        break;
      case "generation-finished":
        this.#step?.span.setAttributes(this.#outputMessages(event.output));
        this.#endStep();
        break;
      case "review-incomplete":
        this.#addVerdicts(event.review);
        break;
      case "review-finished":
        this.#addVerdicts(event.review);
        this.#endStep();
        this.#attempt?.span.setAttribute("harness_kit.passed", event.review.passed);
        this.#endAttempt();
        break;
      case "step-failed":
        this.#step ??= this.#startStep(event.step);
        if (event.request) {
          this.#step.span.addEvent("harness_kit.request_retried");
          break;
        }
        this.#fail(this.#step.span, event.error);
        this.#endStep();
        break;
      case "step-interrupted":
        this.#step?.span.setAttribute("harness_kit.interrupted", true);
        this.#endStep();
        break;
      case "sprint-ended":
        this.#sprint.setAttributes({ "harness_kit.status": event.status, "harness_kit.reason": event.reason });
        // Work that fails its review is an answer, not an error.
        if (event.error) this.#fail(this.#sprint, event.error);
        this.#end();
        break;
    }
  }

  abandon(): void {
    for (const span of [this.#step?.span, this.#attempt?.span, this.#sprint]) markFailed(span, "unfinished");
    this.#end();
  }

  #content(name: string, text: string | undefined): Attributes {
    return this.#hasContent && text ? { [name]: clip(text, MAX_CONTENT_LENGTH) } : {};
  }

  #outputMessages(output: unknown): Attributes {
    if (!this.#hasContent) return {};
    const content = clip(typeof output === "string" ? output : JSON.stringify(output), MAX_CONTENT_LENGTH);
    const message = { role: "assistant", parts: [{ type: "text", content }], finish_reason: "stop" };
    return { "gen_ai.output.messages": JSON.stringify([message]) };
  }

  #fail(span: Span, { code, message }: Failure): void {
    markFailed(span, code ?? "_OTHER", this.#hasContent ? clip(message, MAX_CONTENT_LENGTH) : undefined);
  }

  #child(parent: Span, name: string, attributes: Attributes): Span {
    return this.#tracer.startSpan(name, { attributes }, trace.setSpan(context.active(), parent));
  }

  #enterAttempt(number: number): void {
    if (this.#attempt?.number === number) return;
    this.#endAttempt();
    this.#attempt = { number, span: this.#child(this.#sprint, "attempt", { "harness_kit.attempt": number }) };
  }

  #startStep(step: StepName): { span: Span; totals: Record<string, number> } {
    const attributes = { ...operation(step, "agent"), "harness_kit.attempt": this.#attempt?.number };
    return { span: this.#child(this.#attempt?.span ?? this.#sprint, `invoke_agent ${step}`, attributes), totals: {} };
  }

  #addUsage(usage: Usage): void {
    if (!this.#step) return;
    const { span, totals } = this.#step;
    for (const [name, field] of Object.entries(USAGE_ATTRIBUTES)) {
      const amount = usage[field];
      if (amount !== undefined) totals[name] = (totals[name] ?? 0) + amount;
    }
    span.setAttributes({ ...totals, "gen_ai.request.model": usage.model });
  }

  #addVerdicts(review: Review): void {
    const { total, passing } = tallyOf(review);
    this.#step?.span.setAttributes({
      "harness_kit.criteria": total,
      "harness_kit.criteria_passed": passing,
      "harness_kit.unchanged_from": review.unchangedFrom,
    });
    for (const { criterionId, status, score, evidence } of review.items) {
      this.#step?.span.addEvent("gen_ai.evaluation.result", {
        "gen_ai.evaluation.name": criterionId,
        "gen_ai.evaluation.score.label": status,
        ...(score !== undefined && { "gen_ai.evaluation.score.value": score }),
        ...this.#content("gen_ai.evaluation.explanation", evidence),
      });
    }
  }

  #endStep(): void {
    this.#step?.span.end();
    this.#step = undefined;
  }

  #endAttempt(): void {
    this.#attempt?.span.end();
    this.#attempt = undefined;
  }

  #end(): void {
    this.#endStep();
    this.#endAttempt();
    this.#sprint.setAttribute("harness_kit.total_cost_usd", this.#view.totalUsage.costUsd).end();
  }
}

const optionsSchema = z.strictObject({
  tracer: implementing<Tracer>("startSpan").optional(),
  content: trueOrFalse.default(false),
  attributes: z.record(z.string(), z.custom<Attributes[string]>(), { error: "use an object" }).default({}),
});

/**
 * Records OpenTelemetry spans for the sprint, each attempt, and each try at a generation or a review, under the span
 * that is active when `runSprint` is called. Pass it as `onEvent`; sprints that run at once each need their own.
 */
export function traces(options: TracesOptions = {}): TracesListener {
  const settings = parseOptions("traces", optionsSchema, options);
  let sprintId: string | undefined;
  let call: CallSpans | undefined;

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
      const place = { "harness_kit.sprint.kind": inProject?.kind, "harness_kit.feature.id": inProject?.featureId };
      call = new CallSpans({ ...settings, attributes: { ...settings.attributes, ...place } }, sprintId);
      sprintId = undefined;
    }
    call?.record(event);
    if (event.type === "sprint-ended") call = undefined;
  }

  return Object.assign(listen, { close });
}
