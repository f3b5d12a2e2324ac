/** What `call` throws or rejects with, in words. `assert.rejects` would wait outside the simulated process. */
export async function rejectionOf(call: () => unknown): Promise<string> {
  try {
    await call();
    return "nothing";
  } catch (error) {
    return String(error);
  }
}
