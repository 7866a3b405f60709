import { expect, test } from '@jest/globals';
import { exitText } from '../../../../../charms/shared/kubernetes/addons/readiness.js';

test("a fatal line comes with Azure's answer, which the program prints on the lines after it", () => {
  const message = [
    'I1226 10:05:10.110595      56 controllermanager.go:216] starting',
    'F1226 10:05:10.310696      56 controllermanager.go:355] list zones: authentication failed. ',
    'RESPONSE 401: 401 Unauthorized',
    '{',
    '  "error_description": "AADSTS7000215: Invalid client secret provided."',
    '}',
    'To troubleshoot, visit the guide',
  ].join('\n');
  expect(exitText({ exitCode: 255, message })).toBe(
    'exits with status 255: list zones: authentication failed. AADSTS7000215: Invalid client secret provided.',
  );
});

test.each([
  ['starting\npanic: nil map\n\ngoroutine 1:\n\tmain.go:7\n', 'exits with status 2: panic: nil map'],
  ['starting\nno such flag\n', 'exits with status 2: no such flag'],
  [undefined, 'exits with status 2'],
])('of the log %j it says: %s', (message, text) => {
  expect(exitText({ exitCode: 2, message })).toBe(text);
});
