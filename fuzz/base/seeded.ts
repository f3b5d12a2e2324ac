/** The Park-Miller generator, with a fixed seed. Stored traces name the states that it picks, so its sequence must stay. */
export function seeded(): () => number {
  let state = 20_300_101;
  return () => (state = (state * 48_271) % 2_147_483_647) / 2_147_483_647;
}
