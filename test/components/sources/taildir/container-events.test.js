import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { ContainerEvents, END_ALL, LEAVE_OPEN } from '#src/components/sources/taildir/container-events.js';
import { joinRecords } from '#src/components/sources/taildir/records.js';
import { LineSplitter } from '#src/event/lines.js';
import { namesInPath } from '#src/formats/container-log/path-names.js';
import { seeded } from '#src/workloads/input.js';
import { interleaved, WRAPPERS } from './container-log.js';

const { cri, docker } = WRAPPERS;
const rulesFor = (...presets) => ({ presets, timeoutSeconds: 2, maxLines: 5000, maxBytes: 1 << 20 });

function linesOf(bytes, start = 0, end = bytes.length) {
  const batch = new LineSplitter().complete(bytes, start, end);
  return { batch, endOf: (count) => batch.offsets[count], isPiece: false };
}

function eventsOf(text, closing = LEAVE_OPEN, multiline = undefined) {
  const { batch } = new ContainerEvents(10_000, multiline).next(undefined, linesOf(Buffer.from(text)), closing);
  return [...batch].map(({ headers, body }) => [headers.stream, Number(headers.timestamp), String(body)]);
}

describe('container lines', () => {
  const ms = Date.UTC(2027, 0, 4, 10);

  test('are read in each form that runtimes write', () => {
    const cases = [
      ['2027-01-04T10:00:00Z stdout F  a b\r', 'stdout', ms, ' a b'],
      ['2027-01-04T11:30:07.5+01:30 stderr F:x a', 'stderr', ms + 7500, 'a'],
      ['2027-01-04T05:00:00.120000000-05:00 stdout F ', 'stdout', ms + 120, ''],
      ['2027-01-04T10:00:00Z stdout F', 'stdout', ms, ''],
      [docker('\\"\t\x01<é😀\r').trim(), 'stdout', ms + 123, '\\"\t\x01<é😀'],
      ['{"log":"a\\n","stream":"stderr","attrs":{"time":"x"},"time":"2027-01-04T10:00:00Z"}', 'stderr', ms, 'a'],
      ['{"log":"a\\n","stream":"stderr","attrs":{"":"x"},"time":"2027-01-04T10:00:00Z"}', 'stderr', ms, 'a'],
      ['{"log":"\\ud83d\\ude00\\u2028\\n","stream":"stdout","time":"2027-01-04T10:00:00Z"}', 'stdout', ms, '😀\u2028'],
      ['{ "time": "2027-01-04T10:00:00Z", "stream": "stdout", "log": "a\\n" }\r', 'stdout', ms, 'a'],
    ];
    assert.deepEqual(
      eventsOf(cases.map(([line]) => `${line}\n`).join('')),
      cases.map(([, ...event]) => event),
    );
  });

  test('that are cut short or in neither format pass as they are', () => {
    const stumps = (line, length) => Array.from({ length }, (_, end) => line.slice(0, end));
    const lines = [...stumps(cri(''), 39), ...stumps(docker('a<b'), docker('a<b').length - 1), '{"log":1}', 'text'];
    for (const line of lines) assert.deepEqual(eventsOf(`${line}\n`), [[undefined, Number.NaN, line]]);
  });

  test("of a quiet stream are finished by the other's times", () => {
    const at = (seconds) => new Date(ms + seconds * 1000).toISOString();
    const bodies = (isPart, seconds) => {
      const text = cri('a', 'stderr', isPart, at(0)) + cri('b', 'stdout', false, at(seconds)).repeat(2);
      return eventsOf(text, LEAVE_OPEN, rulesFor('java')).map(([, , body]) => body);
    };
    assert.deepEqual([bodies(false, 1), bodies(false, 3)], [['b'], ['a', 'b']]);
    assert.deepEqual([bodies(true, 3), bodies(true, 11)], [['b'], ['a', 'b']]);
  });

  for (const [name, wrap] of Object.entries(WRAPPERS)) {
    test(`give the same events wherever reading stops and resumes: ${name}`, () => {
      for (let seed = 1; seed <= 40; seed++) {
        const random = seeded(seed);
        const { events, lines } = interleaved(wrap, random, 30);
        const bytes = Buffer.from(lines.join(''));
        const reader = new ContainerEvents(10_000, rulesFor('java'));
        const read = { stdout: [], stderr: [] };
        for (let [pos, held, end] = [0, undefined, 0]; pos < bytes.length || held; ) {
          end = Math.min(bytes.length, end + random(900));
          const closing = end === bytes.length ? END_ALL : { ...LEAVE_OPEN, holdsRest: random(4) === 0 };
          const next = reader.next(held, linesOf(bytes, pos, end), closing);
          if (!next) continue;
          const count = random(next.batch.count + 1);
          for (const { headers, body } of next.batch.slice(0, count)) read[headers.stream].push(String(body));
          [pos, held] = [next.endOf(count), next.heldAfter(count)];
        }
        assert.deepEqual(read, events);
      }
    });
  }
});

test('a path names its container', () => {
  const containerId = 'f0'.repeat(32);
  const names = { namespace: 'shop', pod: 'web-5d.x', container: 'side-car' };
  const namesIn = (path) => Object.fromEntries(namesInPath(path));
  assert.deepEqual(namesIn('/var/log/pods/shop_web-5d.x_0a-1b/side-car/3.log'), names);
  assert.deepEqual(namesIn(`/var/log/containers/web-5d.x_shop_side-car-${containerId}.log`), { ...names, containerId });
  assert.deepEqual(namesIn(`/var/lib/docker/containers/${containerId}/${containerId}-json.log`), { containerId });
  assert.deepEqual(namesIn('/var/log/app.log'), {});
});

const TRACES = {
  java: [
    '10:00 ERROR failed\njava.lang.IllegalStateException: no\n\tat a.B.c(B.java:1)\n\tSuppressed: a.X\n\t\tat a.B.d(B.java:2)\nCaused by: a.Y: z\n\tat a.B.e(B.java:3)\n\t... 2 more',
    'java.lang.OutOfMemoryError\n\tat a.B.c(B.java:1)',
    'Exception in thread "main" a.SqlException: bad\nSELECT 1\n### Cause: none\n\tat a.B.c(B.java:1)',
    '10:01 ERROR spaced\n\na.B$InnerException: x\n\tat a.B.c(B.java:1)\n',
    '10:02 WARN again\njava.lang.NullPointerException',
    'plain',
    '10:03 ERROR last\na.XException\n\tat a.B.c(B.java:1)',
  ],
  python: [
    'ERROR:root:failed\nTraceback (most recent call last):\n  File "a.py", line 1, in <module>\n    f()\nKeyError: 1\n\nDuring handling of the above exception, another exception occurred:\n\nTraceback (most recent call last):\n  File "a.py", line 3, in <module>\na.b.Refused',
    'Traceback (most recent call last):\n  File "a.py", line 1\n    f(\n     ^\nSyntaxError: never closed',
    'INFO: next',
  ],
  go: [
    'starting',
    'panic: two\nlines\n[signal SIGSEGV: code=0x1]\n\ngoroutine 1 [running]:\nmain.(*T).f(0x0, {0x1, 0x2})\n\t/a/main.go:8 +0x1d\npanic({0x4, 0x5})\n\t/go/panic.go:1 +0x2\n\ngoroutine 7 [chan receive]:\nmain.g(...)\n\t/a/main.go:9\ncreated by main.main in goroutine 1\n\t/a/main.go:3 +0x5\nexit status 2',
    '2027/01/04 http: panic serving 192.0.2.1:1: no\ngoroutine 5 [running]:\nnet/http.(*conn).serve.func1()\n\t/go/server.go:1 +0x1',
    'ERROR\tfailed\nmain.main\n\t/a/main.go:12\nruntime.main\n\t/go/proc.go:250',
    'example.com',
    'done',
  ],
};

for (const [language, records] of Object.entries(TRACES)) {
  test(`multiline = ${language} keeps each message with its trace, also when lines come one by one`, () => {
    const bytes = Buffer.from(`${records.join('\n')}\n`);
    for (const rules of [rulesFor(language), rulesFor(...Object.keys(TRACES))]) {
      for (const step of [1, bytes.length]) {
        const read = [];
        for (let [pos, end] = [0, step]; end <= bytes.length; end += step) {
          const joined = joinRecords(linesOf(bytes, pos, end), rules, end === bytes.length);
          for (const { body } of joined?.batch ?? []) read.push(String(body));
          pos = joined?.endOf(joined.batch.count) ?? pos;
        }
        assert.deepEqual(read, records);
      }
    }
  });
}

test('texts of every length, with an escape at every place, are read as they were wrapped', () => {
  const random = seeded(7);
  const texts = Array.from({ length: 140 }, (_, length) => 'abcdefg'.repeat(20).slice(0, length)).flatMap((text) =>
    ['', '"', '\\', '\t', '<', '日', '\x01'].map((special) => {
      const at = random(text.length + 1);
      return text.slice(0, at) + special + text.slice(at);
    }),
  );
  const expected = texts.map((text) => [random(2) ? 'stdout' : 'stderr', random(2 ** 30) * 3001, text]);
  for (const wrap of [cri, docker]) {
    const lines = expected.map(([stream, ms, text]) => wrap(text, stream, false, new Date(ms).toISOString()));
    assert.deepEqual(eventsOf(lines.join('')), expected);
  }
});
