/** A protocol's command line, read from the command itself. */
import { Command } from "commander";
import type { Subcommand } from "../../../impl/cli/main.js";

export async function commandOf(protocol: string): Promise<Command> {
  const command = new Command(protocol).exitOverride();
  ((await import(`../../../impl/cli/commands/${protocol}.ts`)) as Subcommand).register?.(command);
  return command;
}

export function usageOf(verb: Command): string {
  const operands = verb.registeredArguments.map((one) => (one.required ? `<${one.name()}>` : `[${one.name()}]`));
  const options = verb.options.filter(({ hidden, long }) => !hidden && long !== "--json");
  return [verb.name(), ...operands, ...options.map(({ flags, mandatory }) => (mandatory ? flags : `[${flags}]`))].join(
    " ",
  );
}
