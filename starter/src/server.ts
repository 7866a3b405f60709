// The workload. A real charm would more often install a package or a snap.
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';

const { port, greeting } = JSON.parse(readFileSync(process.argv[2] ?? '', 'utf8')) as {
  port: number;
  greeting: string;
};

createServer((_request, response) => response.end(greeting)).listen(port);
