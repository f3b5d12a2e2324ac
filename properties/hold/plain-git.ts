/** Another program's git, which knows nothing of our lock. It shares no code with the implementation under test. */
import { closeSync, existsSync, fsyncSync, openSync } from "node:fs";
import { dirname } from "node:path";
import * as sys from "../../impl/sys/calls.js";
import { GIT_ENVIRONMENT } from "../../impl/sys/git-environment.js";
import type { Exit, Op } from "../../spec/syscalls.js";
import { foldersOf, LOOSE, markOf, objectFile, oidOf, REF, REPO } from "./repository.js";
import type { Result } from "./surroundings.js";

export function plainGit(root: string, args: readonly string[], input = ""): Op<Exit> {
  const env = { ...GIT_ENVIRONMENT, GIT_DIR: "." };
  return sys.run({ command: "git", args, cwd: `${root}/${REPO}`, env, stdin: Buffer.from(input) });
}

/** Syncs within the step before. What a power cut does to another program's git is not ours to answer for. */
function flush(root: string, ...paths: string[]): Op<void> {
  return sys.invoke(() => {
    // The simulated disk has no power cuts for this suite.
    if (!existsSync(`${root}/${REPO}`)) return;
    for (const fd of paths.map((path) => openSync(`${root}/${path}`, "r"))) {
      fsyncSync(fd);
      closeSync(fd);
    }
  });
}

export function* plainSet(root: string, call: string): Op<Result> {
  yield* plainGit(root, ["hash-object", "-w", "--stdin"], JSON.stringify(markOf(call)));
  const blob = objectFile(oidOf(call));
  yield* flush(root, blob, dirname(blob), `${REPO}/objects`);
  const { status } = yield* plainGit(root, ["update-ref", REF, oidOf(call)]);
  yield* flush(root, LOOSE, ...foldersOf(REF));
  return { mark: status === 0 ? call : null };
}
