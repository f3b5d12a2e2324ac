export { overlap, storyOf, type Entry, type Story } from "../suite/events.js";
