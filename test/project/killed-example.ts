// Runs the example until its generator has marked every feature as passing, and then dies.
import { runProject } from "harness-kit/project";
import { todoProject } from "../../examples/project/options.js";

const options = todoProject(process.argv[2] as string);
await runProject({
  ...options,
  generator: {
    generate: async (task) => {
      const result = await options.generator.generate(task);
      if (task.contract.objective.includes("blank")) process.kill(process.pid, "SIGKILL");
      return result;
    },
  },
});
