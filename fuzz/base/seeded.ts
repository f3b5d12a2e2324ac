/** The Park-Miller generator, with a fixed seed so that two runs agree. */
export function seeded(): () => number {
  let state = 20_300_101;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}
