// What an agent reads from the disk, and the kernels that see the bodies of events.
import { closeSync, openSync } from 'node:fs';
import { ByteWriter } from '../../native-free/bytes/index.ts';
import { compressBlock, decompressSnappy } from '../../native-free/codecs/blocks.ts';
import { compressLz4Frame, decompressLz4Frame } from '../../native-free/codecs/lz4-frame.ts';
import { LineScanner } from '../../native-free/kernels/line-scanner.ts';
import { flagLinesWith } from '../../native-free/kernels/literal-search.ts';
import { realDisk, withFile } from '../../native-free/segment-log/disk.ts';
import { FrameScanner, writeFrame } from '../../native-free/segment-log/frames.ts';
import { translateJavaRegex } from '../../native-free/text/java-regex/index.ts';
import { changing } from '../../native-free/text/json/edits.ts';
import { JsonFinder } from '../../native-free/text/json/finder.ts';
import { Splicer } from '../../native-free/text/json/splicer.ts';
import { changeLine, readJournal, snapshot } from '../../src/engines/cursors/journal-file.ts';
import { BatchEncoding, batchOf } from '../../src/event/index.ts';
import { ContainerReader } from '../../src/formats/avro/container-reader.ts';
import { PieceReader } from '../../src/formats/container-log/pieces.ts';
import { readHocon } from '../../src/formats/hocon/resolve.ts';
import { JournalExportReader } from '../../src/formats/journal-export.ts';
import { readKeys } from '../../src/net/kerberos/keytab.ts';
import { readJks } from '../../src/net/tls/jks.ts';
import { Find, fixture, savedIn, someEvents, type Targets, texts } from './target.ts';

const MAX_BYTES = 16 << 20;
const JSON_TEXT =
  '{"a":{"b":[1,-2.5e3,"x\\n\\u00e9☃",{"c":null}],"d":true},"e":"some text that is longer than a vector"}';
const KEYTAB = `0502 00000025 0001 000152 000166 00000001 00000000 01 0011 0010${'ab'.repeat(16)}`;

/** The kernels have no checks of their own bounds, so a wrong answer is how an overrun shows. */
function assertAgrees(isSame: boolean, what: string): void {
  if (!isSame) throw new Find(`${what} differs from its reference`);
}

function isJsonObject(input: Buffer): boolean {
  try {
    const value = JSON.parse(input.toString('latin1'));
    return typeof value === 'object' && value !== null;
  } catch {
    return false;
  }
}

export const FILES: Targets = {
  JSON() {
    const finder = new JsonFinder();
    finder.want(['a', 'b', '3', 'c']);
    const edit = changing([[['a', 'b', null], 'remove']]);
    return {
      samples: texts(JSON_TEXT),
      parse(input) {
        const line = Buffer.concat([input, Buffer.from('\n')]);
        if (!finder.find(line, 0, input.length)) throw new Error('not JSON');
        if (/^\s*[{[]/.test(input.toString('latin1'))) assertAgrees(isJsonObject(input), 'The check of JSON');
        const splicer = new Splicer();
        splicer.begin(line, 0);
        return edit(splicer, line, 0, input.length);
      },
    };
  },

  'lines and words'() {
    const scanner = new LineScanner();
    return {
      samples: texts(`INFO one\r\n\n${'two '.repeat(9)}DEBUG\nWARN three\n`),
      parse(input) {
        const lines = input.toString('latin1').split('\n').slice(0, -1);
        assertAgrees(scanner.scan(input) === lines.length, 'The count of lines');
        const flags = new Uint8Array(lines.length);
        flagLinesWith(['INFO', 'DEBUG'], input, scanner.offsets.slice(0, lines.length + 1), flags);
        const isFound = lines.every((line, index) => /INFO|DEBUG/.test(line) === (flags[index] !== 0));
        assertAgrees(isFound, 'The search');
      },
    };
  },

  'Snappy and LZ4'() {
    const plain = Buffer.from(JSON_TEXT.repeat(3));
    return {
      samples: [compressBlock('snappy', plain), compressLz4Frame(plain)],
      parse(input, isLz4) {
        assertAgrees(decompressLz4Frame(compressLz4Frame(input), MAX_BYTES).equals(input), 'An LZ4 frame');
        assertAgrees(decompressSnappy(compressBlock('snappy', input), MAX_BYTES).equals(input), 'A Snappy block');
        return (isLz4 ? decompressLz4Frame : decompressSnappy)(input, MAX_BYTES);
      },
    };
  },

  'container logs': () => ({
    samples: texts(
      '2027-01-05T01:02:03.123456789+08:00 stdout P one',
      '{"log":"two \\u00e9\\n","stream":"stderr","time":"2027-01-05T01:02:03.1Z"}',
    ),
    parse: (body) => [...new PieceReader().read(batchOf([{ body }, { body }])).batch],
  }),

  "journalctl's export": () => ({
    samples: texts('__CURSOR=s=1\nPRIORITY=6\nMESSAGE\n\x03\0\0\0\0\0\0\0a\nb\n\n'),
    parse: (input) => new JournalExportReader(() => {}).push(input),
  }),

  segments(dir) {
    const [out, batch] = [new ByteWriter(), someEvents()];
    const encoding = new BatchEncoding(batch);
    const piece = { count: batch.count, byteLength: encoding.byteLength, writeTo: encoding.writeTo.bind(encoding) };
    for (const first of [0, batch.count])
      writeFrame(out, piece, { first, endsEntry: true, syncedBytes: 0, note: Buffer.of() }, 1, out.length);
    const scanner = new FrameScanner();
    return {
      samples: [out.view()],
      parse: (input) =>
        withFile(realDisk.open(savedIn(dir, input), 'read'), (file) => [...scanner.all(file, 1, 0, input.length)]),
    };
  },

  journals: (dir) => ({
    samples: texts([...snapshot('e', 1, [['a', { pos: 1 }]]), ...changeLine(2, [['a', null]])].join('')),
    parse: (input) => readJournal(savedIn(dir, input)),
  }),

  'Avro files': (dir) => ({
    samples: [fixture('files/events.avro'), fixture('files/events-deflate.avro')],
    parse(input) {
      const fd = openSync(savedIn(dir, input), 'r');
      try {
        const reader = new ContainerReader(fd);
        for (let block = reader.blockAt(0); block; ) block = reader.blockAt(block.end);
      } finally {
        closeSync(fd);
      }
    },
  }),

  // Without a password, the digest that would refuse any damage is not checked.
  'key stores': () => ({
    samples: [fixture('files/credentials.jceks'), fixture('encrypted-channel/test.keystore')],
    parse: (input) => readJks(input, undefined),
  }),

  keytabs: (dir) => ({
    samples: [Buffer.from(KEYTAB.replaceAll(' ', ''), 'hex')],
    parse: (input) => readKeys(savedIn(dir, input), { names: ['f'], realm: 'R' }),
  }),

  HOCON: (dir) => ({
    samples: texts(
      'a.b : [1, { c = "x\\n" }] # note\nd = ${a.b} [2]\nd += """y"""\ne { f = ${?g} 10 s, h = ${e.f}${e.f} }',
    ),
    parse: (input) => readHocon(savedIn(dir, input), [], {}),
  }),

  'Java patterns': () => ({
    samples: texts(
      String.raw`^(?<ip>\d{1,3}(?:\.\d+){3}) [a-z&&[^b]]++\Q*\E(?i:x|\p{Alpha})*?\1(?<=a)$`,
      '(?x) (?>a+|\\x{263a}) # note\n[\\w-]{2,}\\b\\R',
    ),
    parse: (input) => translateJavaRegex(input.toString()),
  }),
};
