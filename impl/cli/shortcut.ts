/** Runs a verb that hooks call on every prompt without loading commander, which takes longer than the verb does. */
import { loadAddon } from "../sys/addon.js";
import { print, printFailure, type Output } from "./output.js";
import { prebuiltAddon } from "./prebuilt-addon.js";

/** Given the arguments after its verb, returns false if they are commander's to explain. */
export type Shortcut = (args: readonly string[]) => boolean;

/** Takes only `<subject> [--option value]... [--json]`, with each value matching its option's pattern. */
export function shortcutFor<Name extends `--${string}`>(
  patterns: Readonly<Record<Name, RegExp>>,
  act: (subject: string, options: Partial<Record<Name, string>>) => Output,
): Shortcut {
  return ([subject, ...rest]) => {
    if (subject === undefined || subject.startsWith("-")) return false;
    const options: Partial<Record<Name, string>> = {};
    let json = false;
    for (let flag = rest.shift(); flag !== undefined; flag = rest.shift()) {
      if (flag === "--json") json = true;
      else if (!Object.hasOwn(patterns, flag) || !patterns[flag as Name].test(rest[0] ?? "")) return false;
      else options[flag as Name] = rest.shift();
    }
    loadAddon(prebuiltAddon);
    try {
      print({ json }, act(subject, options));
    } catch (error) {
      printFailure("holdfast", error, json);
    }
    return true;
  };
}
