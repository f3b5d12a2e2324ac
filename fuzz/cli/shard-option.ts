import { InvalidArgumentError } from "commander";

/** Parses the value of `--shard`. */
export function shardOption(text: string): { index: number; count: number } {
  const [, index = NaN, count = NaN] = /^(\d+)\/(\d+)$/.exec(text.trim())?.map(Number) ?? [];
  if (index >= 1 && index <= count) return { index, count };
  throw new InvalidArgumentError("It must be I/N, with I from 1 to N.");
}
