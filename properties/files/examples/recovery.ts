/** Each stored form of an unfinished change: the intent, the journal, and the notes of a change to several files. */
import { commit, prepare, recoverJournal, storeRecord, type Prepared } from "../../../impl/durable/journal.js";
import { sha256 } from "../../../impl/durable/names.js";
import { readFile } from "../../../impl/durable/read.js";
import { foresee } from "../../../impl/durable/recovery.js";
import { sectionRequest } from "../../../impl/files/requests.js";
import * as sys from "../../../impl/sys/calls.js";
import { Failure, type Call, type Op } from "../../../spec/syscalls.js";
import { chmod, failing, interrupted, put, whileLocked } from "../../examples/arrange.js";
import type { Example, Examples } from "../../examples/examples.js";
import { avoids, expect, fails, gives, hasMode, holds, lists, makes, textAt } from "../../examples/expect.js";
import { pretend, tamper } from "../../tamper.js";
import { opOf } from "../perform.js";
import { contested, own, save, USED } from "./support.js";

const SYNC = "fsync example";
const JOURNAL = JSON.stringify({ change: { base: sha256("old"), next: sha256("new") } });
const INTENT = { symlink: `1-${sha256("old").slice(0, 26)}-${sha256("new").slice(0, 26)}` };
const REMOVAL = { symlink: `1-${sha256("old").slice(0, 26)}-${"0".repeat(26)}` };

/** By suffix, and `f` for the file itself. */
type Files = Readonly<Record<string, string | { readonly symlink: string }>>;
const nameOf = (key: string): string => (key === "f" ? key : own(key));

const takeLock = (path: string): Op<unknown> => opOf(sectionRequest(path, () => undefined));

function* clear(root: string): Op<void> {
  for (const name of yield* sys.readdir(root)) if (!name.endsWith(".lock")) yield* sys.unlink(`${root}/${name}`);
}

function* layOut(root: string, files: Files): Op<void> {
  yield* clear(root);
  for (const [key, file] of Object.entries(files)) {
    const path = `${root}/${nameOf(key)}`;
    yield* typeof file === "string" ? put(path, file) : sys.symlink(file.symlink, path);
  }
}

function* leaves(root: string, files: Readonly<Record<string, string | RegExp>>): Op<void> {
  yield* lists(root, ["lock", ...Object.keys(files)].map(nameOf).sort());
  for (const [key, text] of Object.entries(files)) yield* holds(`${root}/${nameOf(key)}`, text);
}

/** Fails each sync, rename and removal of `op` in turn, from the files that `arrange` makes. It must tell of each. */
function* reportingFailures(arrange: () => Op<unknown>, op: () => Op<unknown>, code = "io"): Op<void> {
  const matters = ({ name }: Call): boolean => ["fsync", "rename", "unlink", "exchange"].includes(name);
  let count = 0;
  yield* arrange();
  yield* tamper(op(), (call) => void (count += Number(matters(call))));
  for (let place = 0; place < count; place++) {
    let left = place;
    yield* arrange();
    const spoiled = tamper(op(), (call) => (matters(call) && left-- === 0 ? pretend(new Failure("EIO")) : undefined));
    yield* fails(spoiled, code, /EIO/);
  }
}

/** What a dead holder left, what the next one must make of it, and calls that it must make in this order. */
function recovering(before: Files, after: Readonly<Record<string, string>>, ...calls: string[]): Example {
  return {
    invariant: "FILES-6",
    files: USED,
    *run(root) {
      const path = `${root}/f`;
      yield* layOut(root, before);
      const { source, record, interrupted } = yield* foresee(path);
      expect("the content foreseen", yield* textAt(source), after["f"] ?? null);
      expect("the record foreseen", yield* textAt(record), after["ledger"] ?? null);
      expect("whether a change is unfinished", interrupted, "journal" in before || source !== path);
      yield* makes(takeLock(path), ...calls);
      yield* leaves(root, after);
      yield* reportingFailures(
        () => layOut(root, before),
        () => takeLock(path),
      );
    },
  };
}

function* preparing(path: string): Op<Prepared> {
  const base = yield* readFile(path, 100);
  return yield* prepare(path, base, Buffer.from("new"), {}, (change) => Buffer.from(JSON.stringify({ change })));
}

const noteOf = (id: string, ...files: string[]): string => JSON.stringify({ version: 1, id, files });

export const recovery: Examples = {
  "an intent on its way": recovering({ f: "old", swap: INTENT, new: "new" }, { f: "old" }),
  "an intent before the exchange": recovering({ f: "old", intent: INTENT, swap: "new" }, { f: "old" }),
  "an intent after the exchange": recovering({ f: "new", intent: INTENT, swap: "old" }, { f: "new" }),
  "an intent with a save": recovering({ f: "new", intent: INTENT, swap: "saved" }, { f: "saved" }),
  "an intent with two saves": recovering(
    { f: "later", intent: INTENT, swap: "saved" },
    { f: "later", "conflict-1": "saved" },
    SYNC,
    "rename → *conflict-1",
  ),
  "an intent to remove": recovering({ intent: REMOVAL, swap: "saved" }, { f: "saved" }),
  "a swap with no intent": recovering({ f: "new", swap: "saved" }, { f: "new", "conflict-1": "saved" }),
  "a journal on its way": recovering({ f: "old", merged: "new", record: "{" }, { f: "old" }, SYNC, "unlink .merged"),
  "a journal before the exchange": recovering(
    { f: "old", merged: "new", journal: JOURNAL, ledger: "last" },
    { f: "old", ledger: "last" },
    ...[SYNC, "unlink .journal", SYNC, "unlink .merged"],
  ),
  "a journal after the exchange": recovering(
    { f: "new", merged: "old", journal: JOURNAL, record: "{" },
    { f: "new", ledger: JOURNAL },
    ...["unlink .merged", SYNC, "rename → *.ledger"],
  ),
  "a journal with a save": recovering({ f: "new", merged: "saved", journal: JOURNAL }, { f: "saved" }),
  "a journal with two saves": recovering(
    { f: "later", merged: "saved", journal: JOURNAL, "conflict-1": "first" },
    { f: "later", ledger: JOURNAL, "conflict-1": "first", "conflict-2": "saved" },
  ),
  "an intent after a journal": {
    invariant: "FILES-6",
    files: USED,
    *run(root) {
      const journal = JSON.stringify({ change: { base: sha256("base"), next: sha256("merged") } });
      yield* layOut(root, { f: "new", intent: INTENT, swap: "merged", journal, merged: "saved" });
      yield* takeLock(`${root}/f`);
      yield* leaves(root, { f: "saved" });
      yield* layOut(root, { f: "new", intent: INTENT, swap: "saved" });
      yield* failing(makes(takeLock(`${root}/f`), "exchange", SYNC, "rename → *conflict-1"), "exchange", "EINVAL");
      yield* leaves(root, { f: "new", "conflict-1": "saved" });
      for (const damaged of ["{", "null", '{"change":{"base":null,"next":"short"}}']) {
        yield* layOut(root, { f: "old", merged: "saved", journal: damaged });
        yield* fails(takeLock(`${root}/f`), "unsupported", /damaged/);
        yield* leaves(root, { f: "old", merged: "saved", journal: damaged });
      }
    },
  },
  "a change with a journal": {
    invariant: "FILES-2",
    files: USED,
    *run(root) {
      const path = `${root}/f`;
      const afresh = (): Op<void> => layOut(root, { f: "old" });
      const staging = [SYNC, "fsync .merged", "fsync .record", SYNC, "rename → *.journal", SYNC];
      const prepared = yield* makes(preparing(path), ...staging);
      yield* gives(commit(prepared), { outcome: "committed", guard: "exchange" });
      yield* leaves(root, { f: "new", ledger: JOURNAL });
      yield* reportingFailures(afresh, () => preparing(path));
      yield* leaves(root, { f: "old" });
      yield* fails(failing(commit(yield* preparing(path)), "exchange"), "io");
      yield* leaves(root, { f: "old" });
      yield* gives(interrupted(commit(yield* preparing(path)), "exchange", save(path, "old+")), { outcome: "undone" });
      yield* leaves(root, { f: "old+" });
      const displacing = interrupted(commit(yield* preparing(path)), "exchange", save(path, "saved"));
      yield* gives(interrupted(displacing, "lstat .merged", save(path, "later")), { outcome: "forked" });
      yield* leaves(root, { f: "later", ledger: /change/, "conflict-1": "saved" });
      yield* afresh();
      const twice = contested(commit(yield* preparing(path)), "exchange", (count) => save(path, `${count}`));
      yield* gives(twice, { outcome: "forked" });
      yield* afresh();
      yield* fails(failing(commit(yield* preparing(path)), "rename → *.ledger"), "unconfirmed");
      yield* clear(root);
      yield* gives(commit(yield* preparing(path)), { outcome: "committed" });
      yield* leaves(root, { f: "new", ledger: /"base":null/ });
    },
  },
  "a record alone": {
    invariant: "FILES-9",
    files: USED,
    *run(root) {
      const [path, ledger] = [`${root}/f`, `${root}/${own("ledger")}`];
      const store = (): Op<void> => storeRecord(path, Buffer.from("{}"), {});
      yield* chmod(path, "read", 0o444);
      yield* store();
      yield* hasMode(ledger, 0o644);
      yield* reportingFailures(() => clear(root), store);
      yield* leaves(root, {});
      yield* store();
      yield* hasMode(ledger, 0o600);
    },
  },
  "a change to several files": {
    invariant: "FILES-6",
    files: { "f/": "", "g/": "", [`f/${own("lock")}`]: "", [`g/${own("lock")}`]: "" },
    *run(root) {
      const [first, second] = [`${root}/f/f`, `${root}/g/f`];
      const note = noteOf("ours", first, second);
      const staged = { f: "old", merged: "new", journal: JOURNAL, install: note };
      function* arrange(one: Files, other: Files): Op<void> {
        yield* layOut(`${root}/f`, { ...staged, ...one });
        yield* layOut(`${root}/g`, { ...staged, ...other });
      }
      function* hold(...texts: [string, string]): Op<void> {
        expect("the files", [yield* textAt(first), yield* textAt(second)], texts);
      }
      yield* arrange({}, {});
      yield* gives(foresee(second), { source: /merged$/, record: /journal$/, interrupted: true });
      yield* makes(takeLock(second), "fsync example/f", "exchange");
      yield* hold("new", "new");
      yield* arrange({}, {});
      yield* fails(failing(takeLock(second), "fsync example/f"), "io");
      yield* fails(failing(takeLock(second), "exchange"), "io");
      yield* whileLocked(`${root}/g/${own("lock")}`, "read", takeLock(first));
      yield* hold("new", "old");
      yield* failing(takeLock(first), "open example/g/*.lock");
      yield* recoverJournal(second, false);
      yield* hold("new", "old");
      yield* arrange({ install: noteOf("another", first) }, {});
      yield* avoids(`open f/${own("lock")}`, takeLock(second));
      yield* hold("old", "old");
      yield* arrange({}, { install: noteOf("another", second) });
      yield* avoids("open example/g/*.lock", takeLock(first));
      yield* arrange({ f: "saved" }, { merged: "old", f: "new" });
      yield* gives(foresee(first), { source: first });
      yield* avoids("exchange", takeLock(first));
      yield* hold("saved", "new");
    },
  },
};
