import type { Model } from "../core/model.js";
import type { Sources } from "../core/sources.js";
import { loadSources, type Material } from "./material.js";

/** A role's own sources, and then the sprint's under any other name. Throws if `model` cannot be shown one. */
export function withSprintSources(own: Material[], sprint: Sources = {}, model: Pick<Model, "accepts">): Material[] {
  const others = Object.entries(sprint).filter(([name]) => !own.some((material) => material.name === name));
  return [...own, ...loadSources("runSprint", Object.fromEntries(others), model)];
}
