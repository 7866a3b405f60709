/** Runs a few items at a time, and never the same one twice at once. An item added again before it starts runs once. */
export class WorkQueue<Item> {
  private readonly urgent = new Set<Item>();
  private readonly routine = new Set<Item>();
  private readonly running = new Set<Item>();

  /** `work` must not reject. */
  constructor(
    private readonly width: number,
    private readonly work: (item: Item) => Promise<void>,
    private readonly onIdle: () => void,
  ) {}

  add(item: Item, { urgent = false } = {}): void {
    (urgent ? this.urgent : this.routine).add(item);
    this.advance();
  }

  private advance(): void {
    for (const waiting of [this.urgent, this.routine]) {
      for (const item of waiting) {
        if (this.running.size >= this.width) return;
        if (!this.running.has(item)) this.start(item);
      }
    }
    if (this.running.size === 0) this.onIdle();
  }

  private start(item: Item): void {
    this.urgent.delete(item);
    this.routine.delete(item);
    this.running.add(item);
    // Through the event loop, so that a long queue does not keep the watches and the health check waiting.
    setImmediate(() => {
      void this.work(item).finally(() => {
        this.running.delete(item);
        this.advance();
      });
    });
  }
}
