/** A call is refused, or another program acts at the worst moment. The original's programs must find the files right. */
import fs from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { postSync, readSync } from "../../../impl/mailbox/index.js";
import { consumeRequest, listRequest, postRequest, readRequest } from "../../../impl/mailbox/requests.js";
import { driveSync } from "../../../impl/runtime/entry.js";
import * as sys from "../../../impl/sys/calls.js";
import { Failure } from "../../../spec/syscalls.js";
import { answering, failing, interrupted, put, replacing } from "../../tests/support/arrange.js";
import { filesIn, scratch } from "../../tests/support/index.js";

const LIVE = "steer/job.json";
const CLAIM = `${LIVE}.consuming`;
const failure = (code) => expect.objectContaining({ code });

const posting = (home, note, options = {}) => postRequest(home, "job", note, options).op;
const consuming = (home) => consumeRequest(home, "job", readSync(home, "job").sha, {}).op;
const withoutNoReplace = (op) => answering(op, "renameNoReplace", new Failure("EINVAL"), Infinity);
const withoutLinks = (op) => answering(withoutNoReplace(op), "link", new Failure("EPERM"), Infinity);

test("a note that may not be read is an error, and not an empty mailbox", () => {
  const home = scratch({ [LIVE]: "note" });
  for (const op of [readRequest(home, "job", {}).op, consuming(home)]) {
    expect(() => driveSync(failing(op, `open ${LIVE}`, "EACCES"))).toThrow(failure("io"));
  }
  expect(filesIn(home)).toEqual({ [LIVE]: "note" });
});

test("MAILBOX-3: a note that lands just before a consume's claim is put back under its own name", () => {
  const home = scratch({ [LIVE]: "read" });
  const result = driveSync(interrupted(consuming(home), "rename", put(join(home, LIVE), "newer")));
  expect([result.reason, filesIn(home)]).toEqual(["changed", { [LIVE]: "newer" }]);
});

test("a note that is removed during a consume is absent, and during a list is left out", () => {
  const home = scratch({ [LIVE]: "note", "steer/other.json": "other" });
  const removing = (path) => sys.unlink(join(home, path));
  expect(driveSync(interrupted(consuming(home), "rename", removing(LIVE))).reason).toBe("absent");
  const listing = interrupted(listRequest(home, {}).op, "lstat other.json", removing("steer/other.json"));
  expect(driveSync(listing).ids).toEqual([]);
});

test.each([
  ["renameNoReplace", (op) => op],
  ["link", withoutNoReplace],
])("MAILBOX-4: a note that lands just before a post's %s stays, and the post leaves nothing", (call, limited) => {
  const home = scratch();
  const result = driveSync(interrupted(limited(posting(home, "ours")), call, put(join(home, LIVE), "theirs")));
  expect([result.reason, filesIn(home)]).toEqual(["pending", { [LIVE]: "theirs" }]);
});

test("where a post could only overwrite, a first one works, and so does a merge into a claim", () => {
  const home = scratch();
  expect(driveSync(withoutLinks(posting(home, "note"))).posted).toBe(true);
  expect(filesIn(home)).toEqual({ [LIVE]: "note" });
  fs.unlinkSync(join(home, LIVE));
  fs.writeFileSync(join(home, CLAIM), '{"pause":true}');
  driveSync(withoutLinks(posting(home, "more", { ifPending: "merge" })));
  expect(JSON.parse(readSync(home, "job").note)).toMatchObject({ pause: true, guidance: "more" });
});

test("on Windows, a read-only note can be consumed", () => {
  function* refusingWrites(call) {
    return call.how === "write" ? new Failure("EPERM") : yield call;
  }
  const readOnly = replacing(consuming(scratch({ [LIVE]: "note" })), "open", refusingWrites, Infinity);
  expect(driveSync(answering(readOnly, "can permissions", false, Infinity))).toEqual({ consumed: true });
});

test("a folder `STEER` beside `steer` shows that case counts, so an id keeps its plain name", () => {
  const home = scratch({ "STEER/unrelated": "" });
  postSync(home, "a:b", "note");
  expect(filesIn(home)["steer/a:b.json"]).toBe("note");
});
