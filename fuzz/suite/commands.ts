/** A command is an operation's name with its arguments, as text that a trace can hold: `post(ifPending: "merge")`. */
import { UsageError } from "../base/errors.js";

export type Args = Readonly<Record<string, unknown>>;

const STRING = String.raw`"(?:[^"\\]|\\.)*"`;
const IN_JSON = new RegExp(String.raw`"([A-Za-z_]\w*)":|${STRING}|[,:]`, "g");
const IN_COMMAND = new RegExp(String.raw`${STRING}|([A-Za-z_]\w*):`, "g");

export function commandOf(name: string, args: object = {}): string {
  const fields = JSON.stringify(args)
    .slice(1, -1)
    .replace(IN_JSON, (token, key?: string) => (key ? `${key}: ` : token.length === 1 ? `${token} ` : token));
  // The arrow parts the steps of a history.
  return fields === "" ? name : `${name}(${fields.replaceAll("→", "\\u2192")})`;
}

export function parseCommand(command: string): { readonly name: string; readonly args: Args } {
  const [, name = command, fields = ""] = /^([^(]+)\((.*)\)$/s.exec(command) ?? [];
  try {
    const json = fields.replace(IN_COMMAND, (token, key?: string) => (key ? `"${key}":` : token));
    return { name, args: JSON.parse(`{${json}}`) as Args };
  } catch {
    throw new UsageError(`the arguments of the command ${command} are not JSON values`);
  }
}
