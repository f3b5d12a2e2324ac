/** The seccomp filter that lets every call run at full speed but those that we may have to see. */
import { constants } from "node:os";
import { abiOf, numberOf, type SyscallName } from "./abi.js";

type Instruction = readonly [code: number, ifTrue: number, ifFalse: number, operand: number];

const load = (offset: number): Instruction => [0x20, 0, 0, offset];
const ifEqual = (value: number, yes: number, no: number): Instruction => [0x15, yes, no, value];
const ifAnyBit = (mask: number, yes: number, no: number): Instruction => [0x45, yes, no, mask];
const answer = (action: number): Instruction => [0x06, 0, 0, action];

const ALLOW = answer(0x7fff0000);
const STOP = answer(0x7ff00000);
const UNSUPPORTED = answer(0x00050000 | constants.errno.EOPNOTSUPP);
const X32_BIT = 0x40000000;
const MAP_SHARED = 1;
const SEEK_END = 2;
const FICLONE = 0x40049409;
/** CLOCK_REALTIME, CLOCK_REALTIME_COARSE and CLOCK_TAI. */
export const WALL_CLOCKS = [0, 5, 11];

const argument = (index: number): Instruction => load(16 + 8 * index);
const onCall = (name: SyscallName, ...body: Instruction[]): Instruction[] => [
  ifEqual(numberOf(name), 0, body.length),
  ...body,
];

/** A runtime reads its other clocks hundreds of times as it starts. */
const ON_WALL_CLOCK = [argument(0), ...WALL_CLOCKS.flatMap((id) => [ifEqual(id, 0, 1), STOP]), ALLOW];

/** A `struct sock_fprog` followed by its program, to be put at `address`. */
export function filterAt(address: bigint, calls: readonly SyscallName[]): Buffer {
  const { audit, numbers } = abiOf();
  const program = [
    ...[load(4), ifEqual(audit, 1, 0), STOP],
    ...[load(0), ifAnyBit(X32_BIT, 0, 1), STOP],
    ...onCall("mmap", argument(3), ifAnyBit(MAP_SHARED, 0, 1), STOP, ALLOW),
    ...onCall("lseek", argument(2), ifEqual(SEEK_END, 0, 1), STOP, ALLOW),
    // As on tmpfs, so that `cp` copies with calls that we follow.
    ...onCall("ioctl", argument(1), ifEqual(FICLONE, 0, 1), UNSUPPORTED, ALLOW),
    ...calls
      .filter((name) => numbers.has(name))
      .flatMap((name) => (name === "clock_gettime" ? onCall(name, ...ON_WALL_CLOCK) : onCall(name, STOP))),
    ALLOW,
  ];
  const bytes = Buffer.alloc(16 + 8 * program.length);
  bytes.writeUInt16LE(program.length);
  bytes.writeBigInt64LE(address + 16n, 8);
  for (const [index, [code, ifTrue, ifFalse, operand]] of program.entries()) {
    const offset = 16 + 8 * index;
    bytes.writeUInt16LE(code, offset);
    bytes.set([ifTrue, ifFalse], offset + 2);
    bytes.writeUInt32LE(operand, offset + 4);
  }
  return bytes;
}
