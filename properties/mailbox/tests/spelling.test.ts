/** Ids on a simulated filesystem that ignores letter case and refuses Windows' forbidden characters. */
import { describe, expect, test } from "vitest";
import { MemoryDisk } from "../../../fuzz/disk/memory-disk.js";
import { stageAt } from "../../../impl/durable/write.js";
import { boxOf } from "../../../impl/mailbox/layout.js";
import * as requests from "../../../impl/mailbox/requests.js";
import { BACK_ENDS } from "../../../spec/back-ends.js";

const IDS = [
  "job",
  "Job",
  "JOB",
  "con",
  "NUL.txt",
  "a:b",
  "a%3ab",
  "a?b",
  "..\\..\\up",
  "dot.",
  "é",
  "É",
  "e\u0301",
  "\x01",
];

/** With the `addon` back end this is exFAT on Linux, where nothing but the filesystem itself tells. */
describe.each(["windows", "addon"])("with the %s back end", (backEnd) => {
  function newMailbox() {
    const disk = new MemoryDisk("/disk/run", { profile: "windows", scanner: false });
    const run = (op) => {
      let state = op.next();
      while (!state.done) {
        const call = state.value;
        const known = { can: BACK_ENDS[backEnd].can[call.capability], durable: true, now: 0, user: 0 };
        // That the simulated disk syncs only writable files is a trait of Windows, and not of exFAT.
        if (backEnd === "addon") known.fsync = undefined;
        state = op.next(call.name in known ? known[call.name] : disk.perform(0, call));
      }
      return state.value;
    };
    return {
      run,
      root: disk.root,
      call: (name, ...args) => run(requests[`${name}Request`](disk.root, ...args, {}).op),
    };
  }

  test("each id keeps its own note and its own receipts, in either order", () => {
    for (const ids of [IDS, IDS.toReversed()]) {
      const { call, run, root } = newMailbox();
      for (const id of ids) expect(call("post", id, `for ${id}`).posted).toBe(true);
      expect(call("list").ids).toEqual(IDS.toSorted());
      for (const id of IDS) {
        const { note, sha } = call("read", id);
        expect([note, call("receipt", id).note]).toEqual([`for ${id}`, null]);
        expect(call("consume", id, sha)).toEqual({ consumed: true });
      }
      expect(IDS.map((id) => call("receipt", id).note)).toEqual(IDS.map((id) => `for ${id}`));
      expect([call("list").ids, run(requests.pruneRequest(root, { olderThanMs: 0 }).op).pruned]).toEqual([
        [],
        IDS.length,
      ]);
    }
  });

  test("a note that the original wrote is served under its own spelling only", () => {
    const { run, call } = newMailbox();
    call("post", "other", "");
    run(stageAt(boxOf("/disk/run", "Job").live, Buffer.from("theirs")));
    expect([call("read", "job").note, call("clear", "job").cleared, call("read", "Job").note]).toEqual([
      null,
      false,
      "theirs",
    ]);
  });

  test("a prune of one id spares the receipts of the id in another case", () => {
    const { run, call, root } = newMailbox();
    for (const id of ["Job", "job"]) call("consume", id, call("post", id, `for ${id}`).sha);
    expect(run(requests.pruneRequest(root, { id: "job" }).op)).toEqual({ pruned: 1 });
    expect(["Job", "job"].map((id) => call("receipt", id).note)).toEqual(["for Job", null]);
  });

  test("an id that is too long to escape is refused", () => {
    const { call } = newMailbox();
    const longest = "x".repeat(216);
    const ids = [longest, longest.toUpperCase(), `${longest}x`];
    const hashes = ids.map((id) => call("post", id, id).sha);
    expect(() => call("post", `${longest}X`, "note")).toThrow(expect.objectContaining({ code: "bad-input" }));
    expect(ids.map((id, index) => call("consume", id, hashes[index]).consumed)).toEqual([true, true, true]);
  });
});
