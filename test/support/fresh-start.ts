// Test files share workers, so that Node and the packages load once. This gives each file its own copy of our modules,
// and takes back what the last one replaced.
import { vi } from "vitest";

vi.resetModules();
vi.restoreAllMocks();
vi.unstubAllEnvs();
vi.useRealTimers();
