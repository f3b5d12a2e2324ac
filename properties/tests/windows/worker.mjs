import * as work from "./work.mjs";

const [job, ...args] = process.argv.slice(2);
await work[job](...args);
