/** The stages that one change goes through, in order, each with the words that the operator sees. */
export class Itinerary<Stage extends string> {
  constructor(
    readonly stages: readonly Stage[],
    private readonly titleOf: (stage: Stage) => string,
  ) {}

  /** Undefined after the last. */
  after(stage: Stage): Stage | undefined {
    return this.stages[this.stages.indexOf(stage) + 1];
  }

  /** For a status. */
  position(stage: Stage): string {
    return `step ${this.stages.indexOf(stage) + 1}/${this.stages.length}: ${this.titleOf(stage)}`;
  }

  /** For an action's results. `afterwards` is what follows by itself. */
  listing(...afterwards: string[]): string {
    return [...this.stages.map(this.titleOf), ...afterwards].map((title, index) => `${index + 1}. ${title}`).join('\n');
  }
}
