/** Programs that use `holdfast/files` as its users do. Each runs in a simulated process, and is given the library. */
import type * as Library from "../../impl/files/index.js";
import type { Edit } from "../../model/files.js";

type Files = typeof Library;

export interface Manner {
  readonly sync: boolean;
  readonly options: Library.Options;
}

/** What an update returned, or that it was refused. Errors do not survive the way out of a simulated process. */
export type Told = { readonly result: Library.UpdateResult<unknown> } | { readonly refused: true };

const OWN_ERROR = new Error("the caller's own");

export function write(files: Files, { sync, options }: Manner, path: string, text: string): unknown {
  return (sync ? files.writeAtomicSync : files.writeAtomic)(path, text, options);
}

export async function writeStream(files: Files, { options }: Manner, path: string, text: string): Promise<void> {
  async function* pieces(): AsyncGenerator<string> {
    yield* [text.slice(0, 3), text.slice(3)];
  }
  await files.writeAtomic(path, pieces(), options);
}

const adding =
  (edit: Edit) =>
  (list: string[] = []): string[] => {
    if (edit !== null) list.push(edit || "spoiled");
    if (edit === false) throw OWN_ERROR;
    return list;
  };

/** Without `sync` the calls are made together, so they share a commit. */
export async function update(
  files: Files,
  manner: Manner,
  path: string,
  edits: Edit[],
  asText: boolean,
): Promise<Told[]> {
  // To the model they are one operation. So if the first fails before it has gathered the others, they are called off.
  const controller = new AbortController();
  const callingOff = (error: unknown): never => {
    if (error !== OWN_ERROR) controller.abort();
    throw error;
  };
  const options = { ...manner.options, signal: controller.signal };
  const { sync } = manner;
  const call = async (edit: Edit): Promise<Library.UpdateResult<unknown>> =>
    asText
      ? (sync ? files.updateTextSync : files.updateText)(
          path,
          (text = "[]") => JSON.stringify(adding(edit)(JSON.parse(text) as string[])),
          options,
        )
      : (sync ? files.updateJsonSync : files.updateJson)(path, adding(edit), options);
  return (await Promise.allSettled(edits.map((edit) => call(edit).catch(callingOff)))).map((settled) => {
    if (settled.status === "fulfilled") return { result: settled.value };
    if (settled.reason === OWN_ERROR) return { refused: true };
    throw settled.reason;
  });
}

/** Takes the lock twice, one inside the other. */
export function appendInside(files: Files, { sync, options }: Manner, path: string, label: string): unknown {
  const append = (): string =>
    files.updateTextSync(path, (text = "[]") => JSON.stringify([...(JSON.parse(text) as string[]), label]), options)
      .value;
  return sync
    ? files.withLockSync(path, append, options)
    : files.withLock(path, () => files.withLock(path, append), options);
}
