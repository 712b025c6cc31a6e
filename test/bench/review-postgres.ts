// The `review` benchmark, in a Postgres of its own that syncs its writes.
process.env.STORE = "postgres";
await import("./review.js");
