import assert from 'node:assert/strict';
import { describe, it } from 'node:test';
import fc from 'fast-check';
import { ByteWriter } from '#native-free/bytes/byte-writer.js';
import { AvroCaller } from '#src/clients/flume-rpc/avro-caller.js';
import { ThriftCaller } from '#src/clients/flume-rpc/thrift-caller.js';
import { respond } from '#src/components/sources/avro-legacy/calls.js';
import { SCRIBE_METHODS } from '#src/components/sources/scribe.js';
import { LegacyConversation } from '#src/components/sources/thrift-legacy/conversation.js';
import { AvroResponder } from '#src/engines/flume-rpc/avro-responder.js';
import { AvroService } from '#src/engines/flume-rpc/avro-service.js';
import { Intake, RpcConversation } from '#src/engines/flume-rpc/conversation.js';
import { inflating } from '#src/engines/flume-rpc/inflating.js';
import { FLUME_METHODS, ThriftService } from '#src/engines/flume-rpc/thrift-service.js';
import { BatchBuilder, batchOf } from '#src/event/builder.js';
import { LEGACY_PROTOCOL, SOURCE_PROTOCOL } from '#src/formats/flume-rpc/avro-protocols.js';
import { FrameDecoder, JoiningRoom } from '#src/formats/flume-rpc/frames.js';
import { BINARY, UNVERSIONED_BINARY } from '#src/formats/thrift/binary.js';
import { COMPACT } from '#src/formats/thrift/compact.js';
import { BufferBudget } from '#src/net/buffer-budget.js';
import { Meter } from '#src/observe/meter.js';
import { anyEvents, plain } from '../../support/rpc/events.js';
import {
  asLegacy,
  avro,
  avroCall,
  deflated,
  eventOf,
  int32,
  legacyThriftCall,
  readThrift,
  recorded,
  scribeCall,
  sized,
  struct,
  Type,
  thriftCall,
} from '../../support/rpc/peers.js';

const MAX_BYTES = 1 << 20;
const anyCuts = fc.oneof(fc.constant([1]), fc.array(fc.integer({ min: 1, max: 3000 }), { minLength: 1 }));
const anyDamage = fc.array(fc.tuple(fc.nat(), fc.constantFrom(0, 1, 0x0f, 0x7f, 0x80, 0xfe, 0xff)), {
  minLength: 1,
  maxLength: 4,
});

function* pieces(bytes, cuts) {
  for (let at = 0, turn = 0; at < bytes.length; at += cuts[turn++ % cuts.length]) {
    yield Buffer.from(bytes.subarray(at, at + cuts[turn % cuts.length]));
  }
}

function damaged(bytes, damage) {
  const copy = Buffer.from(bytes);
  for (const [at, value] of damage) copy[at % copy.length] = value;
  return copy;
}

/** A source without sockets or channels. Its connections share what those of a real one share. */
function sourceOf(converse) {
  let events;
  const accept = async (batch) => void events.push(...plain(batch));
  const output = { offer: accept, offerTogether: accept, send: accept, waitingBytes: 0 };
  const intake = new Intake({ output, meter: new Meter(), stopping: new AbortController().signal }, MAX_BYTES);
  return async (chunks) => {
    events = [];
    let refusal;
    const connection = { answer() {}, refuse: (reason) => (refusal ??= reason) };
    const conversation = converse(connection, intake);
    try {
      for (const chunk of chunks) if (!refusal) await conversation.receive(chunk);
      await conversation.end?.();
    } catch (error) {
      connection.refuse(error.message);
    }
    return { events, refusal };
  };
}

const responder = new AvroResponder(SOURCE_PROTOCOL);
const legacyBuilder = new BatchBuilder();
const speakAvro = (connection, intake) =>
  new RpcConversation(new AvroService(responder, intake.events), connection, intake);
const speakThrift = (protocol, methods) => (connection, intake) =>
  new RpcConversation(new ThriftService(protocol, methods, intake.events), connection, intake);
const avroStream = (calls) => Buffer.concat(calls.map((events, at) => avroCall(at + 1, events, { partBytes: 97 })));
const UNKNOWN_FIELDS = [
  [40, [Type.BOOL, true]],
  [
    41,
    struct(
      [1, [Type.LIST, [[Type.BOOL, false]]]],
      [2, [Type.DOUBLE, 1.5]],
      [3, [Type.MAP, { a: 'b' }]],
      [4, [Type.I64, -1]],
    ),
  ],
];
const thriftStream = (protocol) => (calls) =>
  Buffer.concat(calls.map((events, at) => thriftCall(protocol, at, events, ...UNKNOWN_FIELDS)));
const asScribe = ({ headers, body }) => ({ headers: { category: headers.host ?? 'other' }, body });

const SOURCES = {
  avro: { converse: speakAvro, encode: avroStream },
  'avro with deflate': {
    converse: (connection, intake) =>
      inflating(connection, new BufferBudget(MAX_BYTES), (inner) => speakAvro(inner, intake)),
    encode: (calls) => deflated(avroStream(calls)),
  },
  'thrift, compact': { converse: speakThrift(COMPACT, FLUME_METHODS), encode: thriftStream('compact') },
  'thrift, binary': { converse: speakThrift(BINARY, FLUME_METHODS), encode: thriftStream('binary') },
  scribe: {
    converse: speakThrift(UNVERSIONED_BINARY, SCRIBE_METHODS),
    encode: (calls) => Buffer.concat(calls.map((events, at) => scribeCall(at, events.map(asScribe)))),
    expect: asScribe,
  },
  'thrift legacy': {
    converse: (connection, { context }) => new LegacyConversation(connection, context.output, legacyBuilder, MAX_BYTES),
    encode: (calls) => Buffer.concat(calls.flat().map(legacyThriftCall)),
    expect: asLegacy,
  },
};

it('a Thrift call of which a part would be skipped is refused', async () => {
  const call = thriftCall('binary', 1, [eventOf('text', { a: 'b' })]).subarray(4);
  const withType = (bytes, field, type) => {
    const copy = Buffer.from(bytes);
    copy[copy.indexOf(Buffer.from(field, 'hex'))] = type;
    return copy;
  };
  const entry = scribeCall(1, [eventOf('', { category: 'c' })]);
  const legacy = legacyThriftCall(eventOf(''));
  for (const [name, bytes, cause] of [
    ['thrift, binary', sized(Buffer.concat([call, call])), /bytes follow the call in its frame/],
    ['thrift, binary', sized(withType(call, '0d0001', Type.LIST)), /field 1 of an event has the wrong type/],
    ['scribe', withType(entry, '0b0002', Type.I32), /field 2 of a log entry has the wrong type/],
    ['thrift legacy', withType(legacy, '0b0003', Type.I32), /field 3 of an event has the wrong type/],
  ]) {
    const { events, refusal } = await sourceOf(SOURCES[name].converse)([bytes]);
    assert.deepEqual(events, []);
    assert.match(refusal, cause);
  }
});

for (const [name, { converse, encode, expect = (event) => event }] of Object.entries(SOURCES)) {
  describe(name, () => {
    const feed = sourceOf(converse);

    it('gives the same events however the bytes are split', async () => {
      const property = fc.asyncProperty(anyEvents, anyCuts, async (all, cuts) => {
        const events = all.slice(0, cuts[0] === 1 ? 4 : undefined);
        const bytes = encode([events.slice(0, 3), [], events.slice(3)]);
        assert.deepEqual(await feed(pieces(bytes, cuts)), { events: plain(events.map(expect)), refusal: undefined });
      });
      await fc.assert(property, { seed: 4, numRuns: 20 });
    });

    it('survives garbage, which leaves no trace for the next client', async () => {
      const events = [eventOf('one', { host: 'a', b: 'c' }), eventOf('two')];
      const bytes = encode([events, events]);
      const anyGarbage = fc.oneof(
        fc.uint8Array({ size: 'large' }).map(Buffer.from),
        anyDamage.map((damage) => damaged(bytes, damage)),
      );
      let refusals = 0;
      const property = fc.asyncProperty(anyGarbage, async (garbage) => {
        const { refusal } = await feed([garbage]);
        if (refusal) refusals++;
        assert.doesNotMatch(refusal ?? '', /undefined|null|call stack|out of range|Invalid (typed )?array/);
        assert.deepEqual((await feed([bytes])).events, plain([...events, ...events].map(expect)));
      });
      await fc.assert(property, { seed: 5, numRuns: 200 });
      assert.ok(refusals > 50);
    });
  });
}

describe('avro legacy', () => {
  const legacy = new AvroResponder(LEGACY_PROTOCOL);
  const { hash, text } = LEGACY_PROTOCOL;
  const event = {
    timestamp: 5,
    priority: 'WARN',
    body: Buffer.from('old'),
    nanos: -1,
    host: 'h',
    fields: { f: Buffer.from('v') },
  };
  const [priority, record] = JSON.parse(text).types;
  record.fields[1].type = priority;
  const call = Buffer.concat([hash, Buffer.of(0), hash, Buffer.from('\0\0\x0cappend'), avro(record, event)]);
  const framed = (cuts) => Buffer.concat([...Array.from(pieces(call, cuts), sized), int32(0)]);

  it('gives the same event however the call is divided into parts', async () => {
    const property = fc.asyncProperty(fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 }), async (cuts) => {
      const events = [];
      await respond(framed(cuts), legacy, async (accepted) => events.push(accepted));
      assert.deepEqual(events, [
        { ...event, timestamp: 5n, nanos: -1n, priority: 2, fields: new Map(Object.entries(event.fields)) },
      ]);
    });
    await fc.assert(property, { seed: 6 });
  });

  it('answers garbage, or refuses it as damaged', async () => {
    const property = fc.asyncProperty(anyDamage, async (damage) => {
      const outcome = await respond(damaged(framed([50]), damage), legacy, async () => {}).catch((error) => error);
      assert.ok(Buffer.isBuffer(outcome) || (outcome instanceof RangeError && !outcome.code), outcome);
    });
    await fc.assert(property, { seed: 7, numRuns: 500 });
  });
});

describe('clients', () => {
  const CALLERS = {
    'avro-plain': () => new AvroCaller(),
    'avro-unknown-hash': () => new AvroCaller(),
    'thrift-compact': () => new ThriftCaller('compact'),
    'thrift-binary': () => new ThriftCaller('binary'),
  };

  function outcomesOf(caller, chunks) {
    const frames = new FrameDecoder(caller.framing, MAX_BYTES);
    const outcomes = [];
    for (const chunk of chunks)
      for (const frame of frames.push(chunk)) outcomes.push(caller.read(frame, outcomes.length + 1).outcome);
    return outcomes;
  }

  for (const [name, newCaller] of Object.entries(CALLERS)) {
    it(`read Flume's ${name} replies however they are split, and refuse damaged ones`, () => {
      const bytes = Buffer.concat(recorded(name).replies);
      const expected = [...(name.endsWith('hash') ? ['again'] : []), 'accepted', 'accepted'];
      const property = fc.property(anyCuts, anyDamage, (cuts, damage) => {
        assert.deepEqual(outcomesOf(newCaller(), pieces(bytes, cuts)), expected);
        try {
          outcomesOf(newCaller(), [damaged(bytes, damage)]);
        } catch (error) {
          assert.ok(error instanceof RangeError && !error.code, error);
        }
      });
      fc.assert(property, { seed: 8 });
    });
  }

  for (const protocol of ['compact', 'binary']) {
    it(`write ${protocol} calls that Thrift's library reads`, () => {
      const property = fc.property(anyEvents, (events) => {
        const out = new ByteWriter();
        new ThriftCaller(protocol).write(out, 300, [batchOf(events.slice(0, 2)), batchOf(events.slice(2))]);
        const [{ fname, rseqid, fields }] = readThrift(protocol, out.view());
        assert.deepEqual([fname, rseqid], ['appendBatch', 300]);
        assert.deepEqual(plain(fields[1].map(({ 1: headers, 2: body }) => ({ headers, body }))), plain(events));
      });
      fc.assert(property, { seed: 9, numRuns: 30 });
    });
  }
});

it('decoders that share a joining room each get their own frames, also after one was closed in mid-frame', () => {
  const room = new JoiningRoom();
  const property = fc.property(anyCuts, anyCuts, fc.nat(3000), (firstCuts, secondCuts, size) => {
    const senders = [firstCuts, secondCuts].map((cuts, sender) => {
      const sent = [size, 5, size + 1].map((length, at) => Buffer.alloc(length, 10 * sender + at));
      const stream = Buffer.concat([...sent.map((frame) => sized(frame)), int32(9), Buffer.from('cut')]);
      return { sent, chunks: [...pieces(stream, cuts)], decoder: new FrameDecoder('thrift', MAX_BYTES, room), got: [] };
    });
    for (let turn = 0; senders.some(({ chunks }) => turn < chunks.length); turn++) {
      for (const { chunks, decoder, got } of senders)
        for (const { bytes } of decoder.push(chunks[turn] ?? Buffer.alloc(0))) got.push(Buffer.from(bytes));
    }
    for (const { sent, got, decoder } of senders) {
      assert.deepEqual(got, sent);
      decoder.close();
    }
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
  assert.equal(room.take()?.length, 0);
});
