import { styleText } from 'node:util';

const LOG_INTERVAL_MS = 5000;

/** Writes the story. Progress is one line that rewrites itself on a terminal, and a line now and then in a log. */
export class Narrator {
  private progressAt = 0;
  private progressText = '';

  constructor(private readonly stream: NodeJS.WriteStream) {}

  line(text = '', style: Parameters<typeof styleText>[0] = 'reset'): void {
    const { stream } = this;
    if (stream.isTTY) stream.write('\r\x1b[K');
    stream.write(`${stream.isTTY && stream.hasColors() ? styleText(style, text) : text}\n`);
  }

  heading(text: string): void {
    this.line();
    this.line(text, 'bold');
  }

  command(text: string): void {
    this.line(`$ ${text}`, 'cyan');
  }

  /** Aligns the columns. */
  table(rows: readonly string[][]): void {
    const width = (column: number): number => Math.max(...rows.map((row) => row[column]?.length ?? 0));
    for (const row of rows)
      this.line(`  ${row.map((cell, column) => cell.padEnd(width(column))).join('  ')}`.trimEnd());
  }

  progress(text: string): void {
    const { stream } = this;
    const line = `  [${Math.round(process.uptime())} s] ${text}`;
    if (stream.isTTY) stream.write(`\r\x1b[K${line.slice(0, (stream.columns || 80) - 1)}`);
    else if (text !== this.progressText && Date.now() - this.progressAt >= LOG_INTERVAL_MS) {
      [this.progressAt, this.progressText] = [Date.now(), text];
      this.line(line.slice(0, 160));
    }
  }
}
