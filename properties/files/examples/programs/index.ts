export * from "./driver.js";
export * from "./locks.js";
export * from "./nesting.js";
export * from "./options.js";
export * from "./queues.js";
export * from "./transfers.js";
