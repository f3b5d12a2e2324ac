/**
 * Worked examples: situations that a model leaves out, such as a damaged file or a refused argument. Each is a start
 * of its own, from which one script runs once and says what it expects.
 */
import type { Start, Suite } from "../../fuzz/suite/suite.js";
import type { Op } from "../../spec/syscalls.js";
import { Unexpected } from "./expect.js";

const FOLDER = "example";
/** This file turns off a suite's `watch`, which knows nothing of an example's files. */
const UNWATCHED = "unwatched";

export interface Example extends Pick<Start<unknown>, "files" | "setup" | "lacks" | "disk"> {
  /** The invariant that is reported if an expectation is not met. */
  readonly invariant: string;
  run(root: string): Op<unknown>;
}

export type Examples = Readonly<Record<string, Example>>;

interface Showing {
  readonly op: "example";
  readonly name: string;
}

const isShowing = (operation: unknown): operation is Showing => (operation as Showing).op === "example";
export const isExample = (state: unknown): boolean => Object.hasOwn(state as object, "example");

function startOf(name: string, { invariant: _, run: __, files = {}, setup, ...placement }: Example): Start<unknown> {
  const moved = Object.entries(files).map(([path, file]) => [
    `${FOLDER}/${path}`,
    typeof file === "object" && "link" in file ? { link: `${FOLDER}/${file.link}` } : file,
  ]);
  return {
    ...placement,
    state: { example: name },
    files: { [UNWATCHED]: "", [`${FOLDER}/`]: "", ...(Object.fromEntries(moved) as typeof files) },
    ...(setup && { setup: (root) => setup(`${root}/${FOLDER}`) }),
    commands: [],
    closing: [name],
  };
}

function* outcomeOf(example: Example, root: string): Op<{ unexpected: string | null }> {
  try {
    yield* example.run(`${root}/${FOLDER}`);
    return { unexpected: null };
  } catch (error) {
    if (error instanceof Unexpected) return { unexpected: error.message.replaceAll(`${root}/`, "") };
    throw error;
  }
}

function mapValues<T, U>(record: Readonly<Record<string, T>>, change: (value: T, key: string) => U): Record<string, U> {
  return Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value, key)]));
}

/** The examples run the shipped code on their own platform, so variants and other platforms go without them. */
export function withExamples(suite: Suite, examples: Examples): Suite {
  const exampleOf = ({ name }: Showing): Example => examples[name] as Example;
  return {
    ...suite,
    starts: { ...suite.starts, ...mapValues(examples, (example, name) => startOf(name, example)) },
    bind: (name, binding) => (Object.hasOwn(examples, name) ? { op: "example", name } : suite.bind(name, binding)),
    model: {
      ...suite.model,
      step: (state, operation, now) =>
        isShowing(operation)
          ? [{ next: state, result: { unexpected: null } }]
          : suite.model.step(state, operation, now),
    },
    perform: (operation, root) =>
      isShowing(operation) ? outcomeOf(exampleOf(operation), root) : suite.perform(operation, root),
    blame: (mismatch) =>
      isShowing(mismatch.operation) ? exampleOf(mismatch.operation).invariant : suite.blame(mismatch),
    watch: (view) => (view.text(UNWATCHED) === null ? (suite.watch?.(view) ?? null) : null),
    atEnd: (view, state) => (isExample(state) ? null : (suite.atEnd?.(view, state) ?? null)),
    variants: mapValues(suite.variants ?? {}, (variant) => ({
      ...variant,
      overrides: { starts: suite.starts, ...variant.overrides },
    })),
    platforms: mapValues(suite.platforms ?? {}, ({ adapt = (start: Start<unknown>) => start, ...plan }) => ({
      ...plan,
      adapt: (start: Start<unknown>, name: string) => (isExample(start.state) ? null : adapt(start, name)),
    })),
  };
}
