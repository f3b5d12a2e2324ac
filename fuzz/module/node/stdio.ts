/** A guest's standard streams and its `console`. Code that runs thousands of times must not print each time. */
import { Console } from "node:console";
import { Readable, Writable } from "node:stream";
import { running } from "../guest.js";
import { nextTick } from "./time.js";

/** The end of the error output is kept, to show if the process fails. */
const KEPT_CHARACTERS = 2000;

export function printError(chunk: string | Uint8Array): void {
  const guest = running();
  const text = typeof chunk === "string" ? chunk : Buffer.from(chunk).toString();
  guest.errorOutput = (guest.errorOutput + text).slice(-KEPT_CHARACTERS);
}

/** A pipe whose reader keeps up. As in Node, it cannot be closed. */
export class Output extends Writable {
  readonly fd: 1 | 2;
  readonly _isStdio = true;

  constructor(fd: 1 | 2) {
    super();
    this.fd = fd;
  }

  override write(chunk: string | Uint8Array, ...rest: unknown[]): boolean {
    if (this.fd === 2) printError(chunk);
    const done = rest.at(-1);
    if (typeof done === "function") nextTick(done as () => void);
    return true;
  }

  override end(...args: unknown[]): this {
    this.write(typeof args[0] === "function" ? "" : ((args[0] as string | undefined) ?? ""), ...args);
    nextTick(() => ["finish", "close"].forEach((event) => this.emit(event)));
    return this;
  }

  override destroy(): this {
    return this;
  }
  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
}

/** A pipe that stays open and silent. It does not keep the process alive. */
export class Input extends Readable {
  readonly fd = 0;

  override _read(): void {
    // Nothing ever comes.
  }
  ref(): this {
    return this;
  }
  unref(): this {
    return this;
  }
}

const METHODS = Object.keys(new Console(new Output(1)));
const ON_STDERR = ["error", "warn", "trace", "assert"];
const silent = (): void => undefined;
const QUIET = Object.fromEntries([...METHODS, "profile", "profileEnd", "timeStamp"].map((name) => [name, silent]));

/** Formats only what somebody may read: the error output, and what goes to a `write` that the guest has replaced. */
export function consoleOf(own: () => NodeJS.Process): object {
  let real: Record<string, (...args: unknown[]) => void> | undefined;
  const method =
    (name: string) =>
    (...args: unknown[]) => {
      if (!ON_STDERR.includes(name) && own().stdout.write === Output.prototype.write) return;
      const { stdout, stderr } = own();
      real ??= new Console({ stdout, stderr, ignoreErrors: false, colorMode: false }) as never;
      real[name]?.(...args);
    };
  const printing = Object.fromEntries([...ON_STDERR, "log", "info", "debug"].map((name) => [name, method(name)]));
  return {
    ...QUIET,
    ...printing,
    Console,
    context: () => consoleOf(own),
    createTask: () => ({ run: (task: () => unknown) => task() }),
  };
}
