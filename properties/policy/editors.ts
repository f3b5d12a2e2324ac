/** The operator, and other programs that change the files. */
import { dirname } from "node:path";
import { makeFolder, syncFolder } from "../../impl/durable/folders.js";
import { readFile } from "../../impl/durable/read.js";
import { closing } from "../../impl/durable/steps.js";
import { stageAt } from "../../impl/durable/write.js";
import { updateJsonSync } from "../../impl/files/index.js";
import * as sys from "../../impl/sys/calls.js";
import { afterCommit } from "../../impl/sys/errors.js";
import type { Content, Name, Result } from "../../model/policy.js";
import type { Call, Op } from "../../spec/syscalls.js";
import { stepped } from "../public-calls.js";
import { tamper } from "../tamper.js";
import { contentOf, COPY, FILES, PRIVATE, textOf, valueOf } from "./contents.js";

const LIMIT_BYTES = 1024 * 1024;

export function* read(root: string, name: Name = "settings"): Op<Content | null> {
  const file = yield* readFile(`${root}/${FILES[name]}`, LIMIT_BYTES);
  return file && contentOf(Buffer.from(file.bytes).toString(), name);
}

/** An editor saves by rename, and knows nothing of our lock. */
export function* save(root: string, content: Content, name: Name = "settings"): Op<Result> {
  const path = `${root}/${FILES[name]}`;
  const draft = `${path}.${yield* sys.random()}~`;
  yield* stageAt(draft, Buffer.from(textOf(content, name)));
  yield* sys.rename(draft, path);
  yield* afterCommit(syncFolder(dirname(path)));
  return { content };
}

type Settings = { servers?: { args: string[]; field?: string }[] };

/** The operator adds an argument or a field to our entry, if that is there, with a tool that takes the lock. */
export function* extend(root: string, part: string): Op<Result> {
  const adding = (settings: Settings = {}): Settings => {
    for (const server of settings.servers ?? []) {
      if (part === "field") server.field = valueOf(part);
      else if (!server.args.includes(valueOf(part))) server.args.push(valueOf(part));
    }
    return settings;
  };
  const { value } = yield* stepped(() => updateJsonSync(`${root}/${FILES.settings}`, adding));
  return { content: contentOf(JSON.stringify(value)) };
}

export function* chmod(path: string, mode: number, how: "read" | "folder" = "read"): Op<void> {
  const fd = yield* sys.open(path, how);
  yield* closing(fd, path, sys.fchmod(fd, mode));
}

export function* makePrivate(root: string): Op<void> {
  yield* chmod(`${root}/${FILES.settings}`, 0o600);
  yield* stageAt(`${root}/${PRIVATE}`, Buffer.from(""));
}

export function narrowedWhile<T>(root: string, op: Op<T>): Op<T> {
  function* afterNarrowing(call: Call): Op<unknown> {
    yield* makePrivate(root);
    return yield call;
  }
  return tamper(op, (call) => ("to" in call && call.to.endsWith(".json.journal") ? afterNarrowing(call) : undefined));
}

function* copyFolder(from: string, to: string): Op<void> {
  yield* makeFolder(to);
  for (const name of yield* sys.readdir(from)) {
    const [source, copy] = [`${from}/${name}`, `${to}/${name}`];
    const { kind, mode } = yield* sys.lstat(source);
    const file = kind === "folder" ? yield* copyFolder(source, copy) : yield* readFile(source, LIMIT_BYTES);
    if (file) yield* stageAt(copy, file.bytes, { mode });
  }
  yield* syncFolder(to);
}

/** As `cp -r` does it, with our records. */
export function* copyProject(root: string): Op<Result> {
  for (const folder of Object.values(FILES).map(dirname))
    yield* copyFolder(`${root}/${folder}`, `${root}/${COPY}/${folder}`);
  return { copied: true };
}
