/** The runtime's broken variants: public functions that stand in for the library's own, in a simulated process. */
import type * as Library from "../../../impl/files/index.js";

type Files = typeof Library;
type Some = Partial<Record<keyof Files, (...args: never[]) => unknown>>;
type Update = (current: unknown) => unknown;

export const FLAWS = {
  lendsToAll(files): Some {
    const open = new Set<string>();
    const withLock = async (path: string, body: () => unknown, options: Library.AsyncOptions): Promise<unknown> => {
      if (open.has(path)) return body();
      const noting = async (): Promise<unknown> => {
        open.add(path);
        try {
          return await body();
        } finally {
          open.delete(path);
        }
      };
      return files.withLock(path, noting, options);
    };
    return { withLock };
  },
  answersEarly: (files): Some => ({
    updateJson: (path: string, update: Update, options: Library.AsyncOptions) =>
      files.updateJson(path, update, { ...options, durability: "process" }),
  }),
  writesLate: (files): Some => ({
    writeAtomic: (...args: Parameters<Files["writeAtomic"]>) =>
      new Promise((resolve) => setImmediate(() => resolve(files.writeAtomic(...args)))),
  }),
  lendsToNobody: (files): Some => ({
    async withLock(path: string, body: () => unknown, options: Library.AsyncOptions) {
      const held = await files.lock(path, options);
      try {
        return await body();
      } finally {
        held.release();
      }
    },
  }),
  abandons: (files): Some => ({
    updateJson: (path: string, update: Update, { signal, ...options }: Library.AsyncOptions) =>
      new Promise((resolve, reject) => {
        const abort = (): void => reject(new files.HoldfastError("aborted", "the signal fired"));
        if (signal?.aborted) return abort();
        signal?.addEventListener("abort", abort);
        files.updateJson(path, update, options).then(resolve, reject);
      }),
  }),
} satisfies Record<string, (files: Files) => Some>;

export type Flaw = keyof typeof FLAWS;
