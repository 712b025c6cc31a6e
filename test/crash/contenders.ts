import assert from "node:assert/strict";
import { fork } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";

/** A process that takes work directories on request. */
export async function startContender() {
  const child = fork(fileURLToPath(new URL("contender.mjs", import.meta.url)), { execArgv: [] });
  const exited = once(child, "exit");
  const reply = async () => {
    const [message] = await Promise.race([once(child, "message"), exited]);
    return message;
  };
  const ask = (message) => {
    child.send(message);
    return reply();
  };
  assert.deepEqual(await reply(), { ready: true });
  return {
    pid: child.pid,
    run: (workDir) => ask({ workDir }),
    finish: () => ask({}),
    block: (ms) => ask({ block: ms }),
    signal: (name) => child.kill(name),
    kill: () => {
      child.kill("SIGKILL");
      return exited;
    },
  };
}

export function assertRefused({ code, message }, owner) {
  assert.equal(code, "WORKDIR_LOCKED");
  assert.match(message, new RegExp(`in use by process ${owner.pid} on `));
}

/** Starts them all on one directory at once, and returns the only one that got it. */
export async function race(contenders, workDir) {
  const replies = await Promise.all(contenders.map((contender) => contender.run(workDir)));
  const winners = contenders.filter((_, index) => replies[index].working);
  assert.equal(winners.length, 1, JSON.stringify(replies));
  for (const reply of replies.filter(({ working }) => !working)) assertRefused(reply, winners[0]);
  return winners[0];
}

/** Freezes an owner for `ms` while a rival keeps trying, then lets it finish. Returns how often the rival was refused. */
export async function outlast(owner, rival, workDir, how: "stopped" | "blocked", ms) {
  await race([owner], workDir);
  if (how === "stopped") owner.signal("SIGSTOP");
  else await owner.block(ms);
  const until = performance.now() + ms;
  let refusals = 0;
  do {
    assertRefused(await rival.run(workDir), owner);
    refusals++;
    await sleep(ms / 60);
  } while (performance.now() < until);
  owner.signal("SIGCONT");
  assert.deepEqual(await owner.finish(), { status: "passed", output: owner.pid });
  return refusals;
}
