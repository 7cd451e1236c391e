import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';

const SOURCE = fileURLToPath(new URL('./Oracle.java', import.meta.url));
const JODA = '/usr/share/java/joda-time.jar';

/** Java's answer to each question: a list of fields, or 'error' if it threw. */
export function askJava(questions) {
  const input = questions.map((fields) => `${fields.map((field) => Buffer.from(String(field)).toString('base64'))}\n`);
  const output = execFileSync('java', ['-cp', JODA, SOURCE], {
    input: input.join(''),
    encoding: 'utf8',
    maxBuffer: 1 << 28,
  });
  const decode = (field) => (field === '-' ? undefined : Buffer.from(field, 'base64').toString());
  return output.split('\n', questions.length).map((line) => (line === '!' ? 'error' : line.split(',').map(decode)));
}
