// Usage: node registry.js USER:PASSWORD
// A registry on port 5555 that gives one empty image under any name, to that login alone. It is also a proxy that lets
// nothing through, and prints what it was asked for.
import { createHash } from 'node:crypto';
import { createServer } from 'node:http';

const blobs = new Map();

function stored(mediaType, content) {
  const digest = `sha256:${createHash('sha256').update(content).digest('hex')}`;
  blobs.set(digest, { mediaType, content });
  return { mediaType, digest, size: content.length };
}

const layer = stored('application/vnd.oci.image.layer.v1.tar', Buffer.alloc(1024));
const architecture = process.arch === 'x64' ? 'amd64' : process.arch;
const settings = { architecture, os: 'linux', rootfs: { type: 'layers', diff_ids: [layer.digest] } };
const config = stored('application/vnd.oci.image.config.v1+json', JSON.stringify(settings));
const manifest = stored(
  'application/vnd.oci.image.manifest.v1+json',
  JSON.stringify({ schemaVersion: 2, config, layers: [layer] }),
);
const loginIn = (header = '') => Buffer.from(header.replace('Basic ', ''), 'base64').toString();

createServer((request, response) => {
  if (loginIn(request.headers.authorization) !== process.argv[2]) {
    return response.writeHead(401, { 'www-authenticate': 'Basic realm="test"' }).end();
  }
  const digest = /sha256:\w+$/.exec(request.url)?.[0] ?? manifest.digest;
  const { mediaType, content } = blobs.get(digest);
  const headers = { 'content-type': mediaType, 'content-length': content.length, 'docker-content-digest': digest };
  return response.writeHead(200, headers).end(content);
})
  .on('connect', (request, socket) => {
    process.stdout.write(`${loginIn(request.headers['proxy-authorization'])} asks for ${request.url}\n`);
    socket.end('HTTP/1.1 403 Not through here\r\n\r\n');
  })
  .listen(5555, '127.0.0.1', () => process.stdout.write('listening\n'));
