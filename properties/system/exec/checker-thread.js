// Checks scenario files for one test file. Starting the command for each would cost more than most of their searches.
import { readFileSync } from "node:fs";
import { workerData } from "node:worker_threads";
import { makeScratch } from "../../../dist/fuzz/disk/folder.js";
import { reportOf } from "../../../dist/fuzz/exec/check-file.js";
import { Runner } from "../../../dist/fuzz/exec/run/runner.js";
import { subjectOf } from "../../../dist/fuzz/exec/scenario/load-subject.js";
import { parseScenario } from "../../../dist/fuzz/exec/scenario/scenario-file.js";
import { search } from "../../../dist/fuzz/exec/search/search.js";
import { emptyTally } from "../../../dist/fuzz/report/tally.js";

const { port, answered } = workerData;

async function check(path) {
  const subject = await subjectOf(parseScenario(path, JSON.parse(readFileSync(path, "utf8"))));
  const runner = new Runner(subject, makeScratch(), () => false);
  const tally = emptyTally();
  const onViolation = ({ counterexample }) => void (tally.counterexample = counterexample);
  const local = async (method, ...args) => runner[method](...args);
  await search(subject, [local], { deadline: Infinity, runs: 2000, onViolation }, tally);
  return { suites: [reportOf(subject, tally)] };
}

port.on("message", async (path) => {
  port.postMessage(await check(path).catch((error) => ({ error: error.stack })));
  Atomics.store(answered, 0, 1);
  Atomics.notify(answered, 0);
});
