/** Which test a check belongs to. Its name does not tell, since other files and groups may have a test of that name. */
import { isAbsolute, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

export interface TestPlace {
  /** From the working folder. */
  readonly file: string;
  /** The titles of the `describe` blocks around it, where the runner tells them. */
  readonly groups: readonly string[];
}

/** Registered, since a check in a sandbox hands its options to another copy of this file. */
const PLACE = Symbol.for("holdfast.test-place");
const DEEPEST = 100;

/** The outermost file on the stack that is no package's, since the inner ones may be helpers that tests share. */
function callingFile(): string | undefined {
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = DEEPEST;
  const { stack } = new Error();
  Error.stackTraceLimit = stackTraceLimit;
  return [...String(stack).matchAll(/^\s+at (?:.*? \(|async )?(.+):\d+:\d+\)?$/gm)]
    .map(([, path = ""]) => (path.startsWith("file:") ? fileURLToPath(path) : path))
    .findLast((file) => isAbsolute(file) && !file.includes(`${sep}node_modules${sep}`));
}

export const placeOf = (options: unknown): TestPlace | undefined => Object(options)[PLACE] as TestPlace | undefined;

/** Adds the place to options that have none. What is no object is left for their validation to refuse. */
export function placed<Options>(options: Options, file = callingFile(), groups: readonly string[] = []): Options {
  if (typeof options !== "object" || options === null || file === undefined || placeOf(options)) return options;
  const place: TestPlace = { file: relative(process.cwd(), file).replaceAll(sep, "/"), groups };
  return Object.create(Object.getPrototypeOf(options) as object | null, {
    ...Object.getOwnPropertyDescriptors(options),
    [PLACE]: { value: place, enumerable: true },
  }) as Options;
}
