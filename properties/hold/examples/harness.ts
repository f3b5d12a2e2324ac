/** The window as a harness drives it: through the public arguments, and from marks that the model's agent never has. */
import * as api from "../../../impl/hold/index.js";
import * as hold from "../../../impl/hold/operations.js";
import * as sys from "../../../impl/sys/calls.js";
import { runProgramSync } from "../../../impl/sys/programs.js";
import type { Op } from "../../../spec/syscalls.js";
import { answering, interrupted, put, whileLocked } from "../../examples/arrange.js";
import type { Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, holds, lists } from "../../examples/expect.js";
import { opOf } from "../perform.js";
import { AGENT, LOOSE, markOf, pointingTo, REASON, REF, REPO } from "../repository.js";
import { inRepository, repoIn } from "./calls.js";

const STEP = { calls: ["t1", "t2"].map((id) => ({ id, name: "bash" })), answered: [] };

/** A harness whose transcript is `log`. */
function harnessOf(log: string[], more: Partial<api.Harness> = {}): api.Harness {
  return { step: () => STEP, run: () => "output", commit: ({ id }, { kind }) => log.push(`${id} ${kind}`), ...more };
}

function resume(repo: string, given: api.Harness, signal?: AbortSignal): Op<unknown> {
  return opOf(hold.window(repo, AGENT, given, { isNew: false, launch: runProgramSync, signal }));
}

export const harness: Examples = {
  "a mark on the second call": inRepository("HOLD-6", { [LOOSE]: pointingTo("t2") }, function* (root) {
    const log: string[] = [];
    yield* gives(resume(repoIn(root), harnessOf(log)), { outcome: "completed" });
    expect("the transcript", log, ["t1 unknown", "t2 ran"]);
  }),
  "a stale mark is replaced before it is cleared": inRepository(
    "HOLD-4",
    { [LOOSE]: pointingTo("t1") },
    function* (root) {
      const stale = harnessOf([], { step: () => ({ ...STEP, answered: ["t1"] }) });
      const rival = put(`${root}/${LOOSE}`, pointingTo("t2"));
      yield* gives(interrupted(resume(repoIn(root), stale), "run update-ref *", rival), { outcome: "superseded" });
    },
  ),
  "a parked call that is held again, overtaken, or refused": inRepository(
    "HOLD-3",
    { [LOOSE]: pointingTo("t1") },
    function* (root) {
      const log: string[] = [];
      const ruled = (verdict: "hold" | "refuse"): Op<unknown> =>
        resume(
          repoIn(root),
          harnessOf(log, {
            granted: ({ id }) => id === "t1",
            control: ({ id }) => (log.push(`${id} asked`), { verdict, reason: REASON }),
          }),
        );
      // Its mark never goes meanwhile, or a crash would make the call's outcome unknown.
      yield* avoids("run update-ref *", gives(ruled("hold"), { outcome: "held" }));
      const overtaken = interrupted(ruled("refuse"), "run update-ref *", put(`${root}/${LOOSE}`, pointingTo("t2")));
      yield* gives(overtaken, { outcome: "superseded" });
      yield* put(`${root}/${LOOSE}`, pointingTo("t1"));
      yield* gives(ruled("refuse"), { outcome: "completed" });
      expect("the transcript", log, ["t1 asked", "t1 asked", "t1 asked", "t1 refused", "t2 ungranted"]);
    },
  ),
  "a stop before the window": inRepository("HOLD-3", { [LOOSE]: pointingTo("t1") }, function* (root) {
    const log: string[] = [];
    const asked = harnessOf(log, {
      granted: () => log.push("asked") < 0,
      control: () => (log.push("asked"), { verdict: "pass" }),
    });
    yield* gives(resume(repoIn(root), asked, AbortSignal.abort()), { outcome: "stopped" });
    expect("the transcript", log, ["t1 interrupted", "t2 interrupted"]);
  }),
  "a transcript that cannot be written": inRepository("HOLD-2", { [LOOSE]: pointingTo("t1") }, function* (root) {
    function commit(): never {
      throw new api.HoldfastError("io", "the disk is full");
    }
    const unwritable = (more: Partial<api.Harness>, signal?: AbortSignal): Op<void> =>
      fails(resume(repoIn(root), harnessOf([], { commit, ...more }), signal), "io", /^the disk is full$/);
    yield* unwritable({ granted: () => false });
    yield* unwritable({}, AbortSignal.abort());
    yield* unwritable({
      step: () => ({ ...STEP, calls: STEP.calls.toReversed() }),
      control: () => ({ verdict: "hold", reason: "" }),
    });
  }),
  "a lease that is taken": inRepository("HOLD-11", { "inbox/": "", "plain/": "" }, function* (root) {
    const log: string[] = [];
    const own = harnessOf(log, { lease: `${root}/inbox` });
    const waiting = answering(resume(repoIn(root), own), `readdir ${root}`, ["INBOX"], Infinity);
    yield* gives(whileLocked(`${root}/inbox`, "folder", waiting), { outcome: "leased" });
    yield* gives(resume(repoIn(root), own), { outcome: "crashed", unknown: ["t1", "t2"] });
    expect("the transcript", log, ["t1 unknown", "t2 unknown"]);
    yield* fails(resume(repoIn(root), harnessOf([], { lease: `${root}/plain/none` })), "io", /ENOENT/);
    const refused = answering(resume(repoIn(root), harnessOf([])), "flock", false);
    const twin = `.holdfast.${encodeURIComponent(REF)}.lock`.toUpperCase();
    yield* fails(answering(refused, "readdir .holdfast.leases", [twin], Infinity), "bad-input", /cannot tell/);
    yield* fails(resume(`${root}/plain`, harnessOf([])), "not-a-repository");
    yield* lists(`${root}/plain`, []);
  }),
  "an entry of an envelope": inRepository("HOLD-3", {}, function* (root) {
    const screen = (answer: object, signal?: AbortSignal): Op<unknown> =>
      opOf(
        hold.screen(
          repoIn(root),
          AGENT,
          { id: "t1", name: "bash" },
          { control: () => answer as api.Verdict, signal },
          runProgramSync,
        ),
      );
    yield* gives(screen({ verdict: "pass" }), { verdict: "pass" });
    yield* gives(screen({ verdict: "hold", reason: REASON }), { verdict: "refuse", reason: REASON });
    yield* fails(screen({}), "control-failed");
    yield* fails(screen({}, AbortSignal.abort()), "aborted");
  }),
  // A simulated process cannot run git, so these calls are one step each.
  "the blocking public functions": inRepository("HOLD-1", {}, function* (root) {
    const [repo, options, log] = [repoIn(root), { namespace: "refs/other" }, [] as string[]];
    const holding = harnessOf(log, { control: () => ({ verdict: "hold", reason: REASON }) });
    yield* gives(
      sys.invoke(() => api.beginSync(repo, AGENT, holding, options)),
      { outcome: "held" },
    );
    yield* holds(`${root}/${REPO}/refs/other/${AGENT}`, pointingTo("t1"));
    yield* gives(
      sys.invoke(() => api.showSync(repo, AGENT, options)),
      { mark: markOf("t1") },
    );
    yield* gives(
      sys.invoke(() => api.clearSync(repo, AGENT, "t1", options)),
      { cleared: true },
    );
    yield* gives(
      sys.invoke(() => api.resumeSync(repo, AGENT, holding, options)),
      { outcome: "crashed" },
    );
    yield* sys.invoke(() => api.setSync(repo, AGENT, markOf("t2"), options));
    yield* gives(
      sys.invoke(() => api.listSync(repo, options)),
      { marks: [{ agent: AGENT, mark: markOf("t2") }] },
    );
  }),
};
