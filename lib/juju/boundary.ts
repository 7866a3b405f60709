export interface ToolResult {
  exitCode: number;
  stdout: string;
  stderr: string;
}

/** All that passes between Juju and a charm during one hook. */
export interface JujuBoundary {
  env: Readonly<Record<string, string | undefined>>;
  /** Runs one hook tool. */
  call(tool: string, args: readonly string[], stdin?: string): ToolResult;
  /** Runs a hook tool that only reads, once for each list of arguments, where that is cheaper than a `call` for each. */
  callEach?(tool: string, argLists: readonly (readonly string[])[]): ToolResult[];
  /** Lends `content` as a private file, for the tools that take a secret from a file and not from stdin. */
  withFile<T>(content: string, use: (path: string) => T): T;
}
