export interface Figure {
  name: string;
  value: number;
  unit: 's' | 'MB' | '';
  /** The most that it may be. Without one, the figure is for information. */
  target?: number;
}

export async function secondsOf(work: () => Promise<unknown>): Promise<number> {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}
