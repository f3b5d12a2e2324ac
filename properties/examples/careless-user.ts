/** A user's program that gives wrong options. The checker runs it in a simulated process, with a public module. */

type Library = Readonly<Record<string, (...args: unknown[]) => unknown>>;

/** By function: the arguments before its options, and the options of its own that it must refuse. */
export type WrongCalls = Readonly<Record<string, readonly [args: readonly unknown[], ...wrong: object[]]>>;

/** Each function that has a blocking form takes these. */
const COMMON = [{ durability: "soon" }, { timeoutMs: -1 }, { signal: 1 }];

/** Functions cannot be sent here, so `{ harness: true }` stands for this. */
const HARNESS = { step() {}, run() {}, commit() {} };
const revived = (argument: unknown): unknown =>
  Object.hasOwn(Object(argument) as object, "harness") ? HARNESS : argument;

/** The calls that were not refused, and so never looked at that option. */
export async function accepted(library: Library, calls: WrongCalls): Promise<string[]> {
  const lenient: string[] = [];
  for (const [name, [args, ...own]] of Object.entries(calls)) {
    const forms = [name, `${name}Sync`].filter((form) => form in library);
    for (const form of forms) {
      for (const options of forms.length > 1 ? [...own, ...COMMON] : own) {
        try {
          await library[form]?.(...args.map(revived), options);
        } catch (error) {
          if ((error as { code?: string }).code === "bad-input") continue;
        }
        lenient.push(`${form} with ${JSON.stringify(options)}`);
      }
    }
  }
  return lenient;
}
